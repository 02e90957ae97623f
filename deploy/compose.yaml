# A scheduler and two workers that share one folder, DATA, as /data. See README.md.
name: dtl

x-dtl: &dtl
  image: dtl:0.3.0  # the scheduler builds it for all, so that their versions agree
  pull_policy: never
  init: true
  user: "${DTL_USER:-1000}"
  volumes: ["${DATA:?set DATA to the folder of your tables}:/data"]

services:
  scheduler:
    <<: *dtl
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [dask, scheduler, --port, "8786", --dashboard-address, ":8787"]
    # Whoever reaches a scheduler can run code on it, so only the dashboard is published.
    ports: ["127.0.0.1:8787:8787"]

  worker:
    <<: *dtl
    command: [dask, worker, "tcp://scheduler:8786", --nthreads, "1", --memory-limit, 4GiB]
    depends_on: [scheduler]
    restart: unless-stopped
    deploy: {replicas: 2}

  dtl:
    <<: *dtl
    profiles: [client]  # started by `docker compose run`, and not by `up`
    entrypoint: [dtl]
    working_dir: /data

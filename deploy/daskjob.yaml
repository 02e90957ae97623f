# A job and a cluster of its own, for the Dask Kubernetes operator. See README.md.
# Change the image, the bucket and the sizes. The secret `dtl-s3` holds AWS_* variables.
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: dtl
spec:
  job:
    spec:
      # The operator removes the cluster only once this pod has ended. A restart would not mend
      # exit 2 or 3, and would keep the cluster for ever.
      restartPolicy: Never
      containers:
        - name: job
          image: &image dtl:0.3.0
          envFrom: &credentials
            - secretRef: {name: dtl-s3}
          # The operator adds DASK_SCHEDULER_ADDRESS to the job's and the workers' environment.
          # It starts this pod together with the scheduler's, so the job first waits for that.
          command:
            - sh
            - -c
            - python -c 'import distributed; distributed.Client(timeout=600).close()' && exec "$@"
            - job
          args:
            - dtl
            - run
            - --source=s3://my-bucket/source.parquet
            - --target=s3://my-bucket/target.parquet
            - --pairs=s3://my-bucket/pairs.csv
            - --out=s3://my-bucket/run
            - --scheduler=$(DASK_SCHEDULER_ADDRESS)
            - --set=worker_timeout=600
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 4Gi}
  cluster:
    spec:
      worker:
        replicas: 4
        spec:
          containers:
            - name: worker
              image: *image
              envFrom: *credentials
              # Left to itself, Dask divides the pod's memory by the number of the node's cores.
              args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads=1, --memory-limit=4GiB]
              resources:
                requests: {cpu: "1", memory: 4Gi}
                limits: {memory: 4Gi}
      scheduler:
        spec:
          containers:
            - name: scheduler
              image: *image
              args: [dask, scheduler, --port, "8786", --dashboard-address, ":8787"]
              ports:
                - {name: tcp-comm, containerPort: 8786, protocol: TCP}
                - {name: http-dashboard, containerPort: 8787, protocol: TCP}
              readinessProbe:
                httpGet: {port: http-dashboard, path: /health}
                periodSeconds: 5
        service:
          type: ClusterIP
          selector:
            dask.org/cluster-name: dtl
            dask.org/component: scheduler
          ports:
            - {name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP}
            - {name: http-dashboard, port: 8787, targetPort: http-dashboard, protocol: TCP}

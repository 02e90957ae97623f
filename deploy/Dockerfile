# One image for the scheduler, the workers and the job. From the repository's root:
#   docker build -f deploy/Dockerfile -t dtl .
FROM python:3.11-slim

COPY pyproject.toml constraints.txt README.md /src/
COPY dtl /src/dtl
RUN pip install --no-cache-dir -c /src/constraints.txt '/src[s3]'

# Each worker is one thread. Compiled kernels are cached where any user can write.
ENV OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 NUMBA_NUM_THREADS=1 NUMBA_CACHE_DIR=/tmp/numba
USER 1000
WORKDIR /tmp
CMD ["dtl", "--help"]

# One image for the head and the workers. In the checkout:
#     docker build -f deploy/Dockerfile -t azero .
FROM python:3.11-slim-bookworm

# Without a GPU: --build-arg EXTRAS=cluster,s3. JAX brings CUDA, and the host brings the driver.
ARG EXTRAS=cluster,s3,cuda

# KubeRay's health checks use wget.
RUN apt-get update && apt-get install --yes --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md LICENSE /source/
COPY azero /source/azero
COPY games /source/games
# deploy/rayjob.yaml names the same version of Ray.
RUN pip install --no-cache-dir "/source[${EXTRAS}]" ray==2.61.0

RUN useradd --create-home --uid 1000 azero
USER 1000
WORKDIR /home/azero
# That file stops Ray's probes of cloud metadata addresses.
RUN echo '{}' > ray_bootstrap_config.yaml
ENV RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled:// \
    RAY_JOB_STOP_WAIT_TIME_S=120 RAY_worker_niceness=0 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility

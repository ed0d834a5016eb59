# The last stage, `cpu`, is the default. For a GPU: docker build --target gpu .
ARG BASE=python:3.12-slim
FROM ${BASE} AS base
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_CONSTRAINT=/requirements.lock PATH=/opt/wordkin/bin:$PATH
ENV NUMBA_CACHE_DIR=/var/cache/wordkin WORDKIN_HOST=0.0.0.0 WORDKIN_MODELS=/data/models WORDKIN_CORPORA=/data/corpora
# With a read-only root, kernels that are compiled for another CPU than the builder's go here.
ENV XDG_CACHE_HOME=/tmp/cache
RUN python -m venv /opt/wordkin \
    && useradd --create-home --uid 10001 wordkin \
    && install --directory --owner wordkin /data /data/models /data/corpora /var/cache/wordkin
COPY requirements.lock deploy/trim.sh /
WORKDIR /data
EXPOSE 8000
HEALTHCHECK --interval=5s --start-period=300s \
    CMD ["python", "-c", "import os, urllib.request as web; web.urlopen('http://127.0.0.1:%s/ready' % os.getenv('WORDKIN_PORT', 8000))"]
ENTRYPOINT ["wordkin"]
CMD ["serve"]

# PyPI's build of torch for Linux brings CUDA 13 and Triton, so the host needs NVIDIA's driver 580 or newer.
# Triton compiles its launcher with gcc.
FROM base AS gpu
RUN apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev && rm -r /var/lib/apt/lists/*
COPY . /src
RUN pip install '/src[korean]' && sh /trim.sh
USER 10001
RUN python -m wordkin_app.precompile

FROM base AS cpu
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --no-deps --index-url "$TORCH_INDEX" torch && sh /trim.sh \
    && apt-get update && apt-get install --yes --no-install-recommends binutils \
    && strip --strip-unneeded /opt/wordkin/lib/python3*/site-packages/torch/lib/libtorch_cpu.so \
    && apt-get purge --yes --autoremove binutils && rm -r /var/lib/apt/lists/*
COPY . /src
RUN pip install '/src[korean]' && sh /trim.sh
USER 10001
RUN python -m wordkin_app.precompile

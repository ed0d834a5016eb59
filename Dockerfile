# The last stage, `cpu`, is the default. For a GPU: docker build --target gpu .
FROM python:3.12-slim AS base
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_CONSTRAINT=/requirements.lock PATH=/opt/wordkin/bin:$PATH
ENV NUMBA_CACHE_DIR=/var/cache/wordkin WORDKIN_HOST=0.0.0.0 WORDKIN_MODELS=/data/models WORDKIN_CORPORA=/data/corpora
RUN python -m venv /opt/wordkin \
    && useradd --create-home --uid 10001 wordkin \
    && install --directory --owner wordkin /data /data/models /data/corpora /var/cache/wordkin
COPY requirements.lock /
WORKDIR /data
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=90s \
    CMD ["python", "-c", "import os, urllib.request as web; web.urlopen('http://127.0.0.1:%s/ready' % os.getenv('WORDKIN_PORT', 8000))"]
ENTRYPOINT ["wordkin"]
CMD ["serve"]

# PyPI's build of torch for Linux brings CUDA and Triton. Triton compiles its launcher with gcc.
FROM base AS gpu
RUN apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev && rm -r /var/lib/apt/lists/*
COPY . /src
RUN pip install '/src[korean]'
USER wordkin
RUN python -m wordkin_app.precompile

FROM base AS cpu
RUN pip install --no-deps --index-url https://download.pytorch.org/whl/cpu torch
COPY . /src
RUN pip install '/src[korean]'
USER wordkin
RUN python -m wordkin_app.precompile

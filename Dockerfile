# Any image with Python 3.11+, pip and venv will do as the base.
ARG BASE=python:3.13-slim

FROM ${BASE} AS build
RUN python3 -m venv /tools && /tools/bin/pip install --no-cache-dir uv==0.13.15
ENV UV_PROJECT_ENVIRONMENT=/opt/meanmap UV_NO_CACHE=1 UV_PYTHON_DOWNLOADS=never
WORKDIR /source
COPY pyproject.toml uv.lock ./
RUN /tools/bin/uv sync --locked --no-dev --extra dask --no-install-project
# `--build-arg EMBEDDINGS=true` adds the extra for images. PyPI's PyTorch would bring gigabytes of CUDA.
ARG EMBEDDINGS=false
ARG TORCH=2.13.0
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN if [ "$EMBEDDINGS" = true ]; then \
        /tools/bin/uv export --quiet --locked --no-dev --extra embeddings --prune torch --no-emit-project \
            --output-file /tmp/extra.txt \
        && /tools/bin/uv pip install --python /opt/meanmap --requirements /tmp/extra.txt \
        && /tools/bin/uv pip install --python /opt/meanmap --default-index "$TORCH_INDEX" "torch==$TORCH"; \
    fi
COPY . .
RUN /tools/bin/uv sync --locked --no-dev --no-editable --inexact

FROM ${BASE}
RUN useradd --uid 10001 --no-create-home meanmap && install -d -o meanmap /data
COPY --from=build /opt/meanmap /opt/meanmap
ENV PATH=/opt/meanmap/bin:$PATH MEANMAP_DATABASE_URL=sqlite:////data/meanmap.db HF_HOME=/data/huggingface
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
# Docker passes http_proxy into containers, and the check must not go through it.
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["python", "-c", \
    "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/health/ready', timeout=4)"]
ENTRYPOINT ["meanmap"]
# Without MEANMAP_ADMIN_KEYS this refuses to start, so that nobody opens the service to a network unawares.
CMD ["serve", "--host", "0.0.0.0"]

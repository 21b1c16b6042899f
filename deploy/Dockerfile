# Build from the repository's root: docker build -f deploy/Dockerfile -t rota .
FROM python:3.14-slim AS build
COPY . /source
# py-rattler only downloads the servers of `rota up`, which a deployment brings itself.
RUN python -m venv /opt/rota \
    && /opt/rota/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && /opt/rota/bin/pip uninstall --yes py-rattler pip

FROM python:3.14-slim
COPY --from=build /opt/rota /opt/rota
ENV PATH=/opt/rota/bin:$PATH PYTHONUNBUFFERED=1 ROTA_HOST=0.0.0.0 ROTA_ADMIN_PORT=9090
USER 10001:10001
ENTRYPOINT ["rota"]

# From the project's root: docker build --file configs/Dockerfile --tag lensflow .
# This image has not been built or run by us. See docs/operations.md.
# From Python 3.12 on, PyAV can answer a camera's SHA-256 login.
FROM python:3.13-slim-bookworm

# The ffmpeg program receives SRT, and OpenVINO reaches an Intel GPU through its OpenCL driver.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ffmpeg \
        $([ "$(dpkg --print-architecture)" = amd64 ] && echo intel-opencl-icd) \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml constraints.txt README.md LICENSE LICENSE-face-parsers /source/
COPY stream /source/stream
COPY pipelines /source/pipelines
COPY models /source/models
# The user's id is fixed, because it owns the files in volumes that outlast the image.
RUN pip install --no-cache-dir --constraint /source/constraints.txt '/source[onvif]' \
    && useradd --uid 1000 --create-home --groups video lensflow \
    && install --directory --owner lensflow /var/lib/lensflow /etc/lensflow
# Docker copies this into a new, empty volume. A mounted folder hides it.
COPY --chown=lensflow configs/compose/site.yaml /etc/lensflow/

USER lensflow
ENV LENSFLOW_CACHE=/var/lib/lensflow/cache XDG_DATA_HOME=/var/lib
WORKDIR /var/lib/lensflow
VOLUME /var/lib/lensflow
EXPOSE 8080
ENTRYPOINT ["lensflow"]
CMD ["run", "--config", "/etc/lensflow/site.yaml", "--json-logs"]

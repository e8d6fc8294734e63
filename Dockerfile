FROM python:3.11-slim AS build
COPY . /source
# Fewer with, say, --build-arg EXTRAS=server,code
ARG EXTRAS=full
RUN python -m venv /opt/automations && /opt/automations/bin/pip install --no-cache-dir "/source[$EXTRAS]"

FROM python:3.11-slim
RUN useradd --uid 1000 --create-home automations && install -d -o automations -m 700 /data
COPY --from=build /opt/automations /opt/automations
ENV PATH=/opt/automations/bin:$PATH AUTOMATIONS_DATA=/data PYTHONUNBUFFERED=1
USER automations
EXPOSE 9321
CMD ["automations", "web", "--host", "0.0.0.0"]

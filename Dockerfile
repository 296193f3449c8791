FROM python:3.13-slim AS build
WORKDIR /source
RUN python -m venv /opt/reach
COPY requirements.txt .
RUN /opt/reach/bin/pip install --no-cache-dir --no-deps -r requirements.txt
COPY . .
# For example: --build-arg EXTRAS=grpc,embeddings
ARG EXTRAS=""
RUN /opt/reach/bin/pip install --no-cache-dir -c requirements.txt ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.13-slim
COPY --from=build /opt/reach /opt/reach
RUN useradd --uid 10001 --create-home reach && install -d -o reach -m 700 /var/lib/agent-reach
ENV PATH=/opt/reach/bin:$PATH PYTHONUNBUFFERED=1 REACH_HOME=/var/lib/agent-reach
USER reach
WORKDIR /home/reach
EXPOSE 8080
ENTRYPOINT ["reach"]
CMD ["web", "--host", "0.0.0.0"]

FROM python:3.11-slim AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/tailspan && /opt/tailspan/bin/pip install --no-cache-dir -c constraints.txt .

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home tailspan \
    && install -d -o tailspan /home/tailspan/.cache
COPY --from=build /opt/tailspan /opt/tailspan
ENV PATH=/opt/tailspan/bin:$PATH
USER 10001
WORKDIR /home/tailspan
CMD ["tailspan", "serve"]

# A server and two workers on PostgreSQL and S3. See docs/operations.md.
#
#   export FITD_ADMIN_KEY=$(openssl rand -hex 32) POSTGRES_PASSWORD=$(openssl rand -hex 16) S3_SECRET=$(openssl rand -hex 16)
#   docker compose -f examples/deploy/compose.yaml up --build

name: fitd

x-fitd: &fitd
  build: ../..
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    postgres: { condition: service_healthy }
    bucket: { condition: service_completed_successfully }
  environment:
    FITD_ADMIN_KEY: ${FITD_ADMIN_KEY:?}
    FITD_DATABASE_URL: postgres://fitd:${POSTGRES_PASSWORD:?}@postgres/fitd
    FITD_BLOB_URL: s3://fitd
    AWS_ENDPOINT: http://s3:8333
    AWS_ACCESS_KEY_ID: fitd
    AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?}

services:
  server:
    <<: *fitd
    command: [serve, --workers, "0"]
    # fitd speaks plain HTTP. Put a proxy with TLS in front before publishing it further.
    ports: ["127.0.0.1:8420:8420"]

  worker:
    <<: *fitd
    command: [serve]
    deploy: { replicas: 2 }

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: fitd
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, fitd]
      interval: 2s
      retries: 30

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only the S3 gateway, which checks keys, can be reached from other containers.
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.peers=none -master.telemetry=false
      -master.volumeSizeLimitMB=1024 -volume.max=0 -s3 -s3.ip.bind=0.0.0.0
    environment:
      AWS_ACCESS_KEY_ID: fitd
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?}
    volumes: ["s3:/data"]

  # Creates the bucket, and waits until it takes a file.
  bucket:
    image: curlimages/curl:8.11.1
    depends_on: [s3]
    environment:
      S3_SECRET: ${S3_SECRET:?}
    entrypoint:
      - sh
      - -c
      - |
        put() { curl --silent --fail --request PUT --aws-sigv4 aws:amz:us-east-1:s3 --user "fitd:$$S3_SECRET" "http://s3:8333/$$1"; }
        until put fitd; put fitd/ready; do sleep 1; done

volumes:
  postgres:
  s3:

# From the repository's root: docker build -f deploy/Dockerfile -t credence .
ARG BUILDER=docker.io/library/golang:1.26

FROM ${BUILDER} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /out/credence ./cmd/server \
 && install -d -o 65532 -g 65532 /out/data \
 && install -d -m 1777 /out/tmp \
 && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /out/etc/ssl/certs/ca-certificates.crt

# /data holds the SQLite store and /tmp spooled uploads. The certificates are for PostgreSQL over TLS.
FROM scratch
COPY --from=build /out/ /
USER 65532:65532
WORKDIR /data
VOLUME /data
ENV CREDENCE_ADDR=:8080
EXPOSE 8080
ENTRYPOINT ["/credence"]

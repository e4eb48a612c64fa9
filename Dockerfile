ARG POSTGRES=18

FROM postgres:${POSTGRES} AS build
RUN apt-get update && apt-get install -y --no-install-recommends \
    gcc libc6-dev make "postgresql-server-dev-$PG_MAJOR"
COPY . /src
RUN make -C /src clean install with_llvm=no DESTDIR=/staged

FROM postgres:${POSTGRES}
COPY --from=build /staged/ /

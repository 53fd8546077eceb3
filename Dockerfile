# Any image with Node.js 20.19 or later and npm will do.
ARG BASE_IMAGE=node:24-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json esbuild.config.ts ./
COPY deploy/package ./deploy/package
COPY src ./src
RUN npm run build

FROM ${BASE_IMAGE}
LABEL org.opencontainers.image.title="etcd-guard"
ENV NODE_ENV=production
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/dist ./dist
RUN node -e "fs.symlinkSync('/app/dist/cli/main.js', '/usr/local/bin/etcd-guard')"
USER 65532:65532
# On a large host V8 lets garbage grow to four times the live heap. This host's memory is etcd's and the API server's.
# So the heap grows by less, an idle replica collects its own garbage, and glibc gives freed memory back.
ENV MALLOC_ARENA_MAX=1 MALLOC_TRIM_THRESHOLD_=131072
ENTRYPOINT ["node", "--heap-growing-percent=50", "--expose-gc", "/app/dist/cli/main.js"]
CMD ["serve"]

FROM node:26-trixie-slim AS build
# Temporal's SDK uses the system's CA certificates, and the slim image has none.
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:26-trixie-slim
WORKDIR /app
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /app/package.json /app/LICENSE ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
RUN ln -s /app/dist/src/cli/main.js /usr/local/bin/payhook && install -d -o node -g node -m 700 /data

ENV NODE_ENV=production PAYHOOK_HOST=0.0.0.0 PAYHOOK_PORT=8080 PAYHOOK_DATA_DIR=/data
# The user "node". Kubernetes needs a numeric id to verify runAsNonRoot.
USER 1000:1000
# For SQLite, which is used without PAYHOOK_DATABASE_URL.
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.PAYHOOK_PORT}/readyz`).then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["payhook"]
CMD ["serve"]

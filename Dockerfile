# Each base exists for linux/amd64 and linux/arm64. See docs/image.md.
ARG NODE_IMAGE=node:24-bookworm-slim
ARG TERRAFORM_IMAGE=hashicorp/terraform:1.15.5
ARG OPENTOFU_IMAGE=ghcr.io/opentofu/opentofu:1.11.5-minimal
ARG CONFTEST_IMAGE=openpolicyagent/conftest:v0.68.0

FROM ${TERRAFORM_IMAGE} AS terraform
FROM ${OPENTOFU_IMAGE} AS opentofu
FROM ${CONFTEST_IMAGE} AS conftest

# Built with the very Node that will run it, which is the only one that its cached bytecode fits.
FROM ${NODE_IMAGE} AS build
WORKDIR /build
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY scripts scripts
COPY src src
RUN npm run build

FROM ${NODE_IMAGE}
RUN apt-get update \
  && apt-get install --yes --no-install-recommends bash ca-certificates curl git openssh-client \
  && rm -rf /var/lib/apt/lists/* /usr/local/lib/node_modules /usr/local/include /opt/yarn* \
    /usr/local/bin/npm /usr/local/bin/npx /usr/local/bin/corepack /usr/local/bin/yarn* \
  && ln -s /opt/resource/concourse-terraform /usr/local/bin/
COPY --from=terraform /bin/terraform /usr/local/bin/terraform
COPY --from=terraform /usr/share/doc/terraform /usr/share/doc/terraform
COPY --from=opentofu /usr/local/bin/tofu /usr/local/bin/tofu
COPY --from=conftest /conftest /usr/local/bin/conftest
COPY --from=build /build/dist /opt/resource
COPY LICENSE NOTICE /usr/share/doc/concourse-terraform-resource/

ARG VERSION=dev
ARG REVISION=unknown
LABEL org.opencontainers.image.title="concourse-terraform-resource" \
  org.opencontainers.image.description="A Concourse resource type that plans in one job and applies exactly that plan in another" \
  org.opencontainers.image.licenses="Apache-2.0 AND BUSL-1.1 AND MPL-2.0 AND LGPL-3.0-or-later" \
  org.opencontainers.image.version="${VERSION}" \
  org.opencontainers.image.revision="${REVISION}"

# There is no USER, because Concourse mounts a put's inputs as root.
ENTRYPOINT []
CMD ["concourse-terraform", "--help"]

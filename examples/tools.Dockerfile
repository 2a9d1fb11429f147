# An image that holds the engines and the providers of a repository's root modules. Puts find /opt/tools by themselves.
# Build it in that repository, and again when a lock file or a version file changes:
#   docker build --file tools.Dockerfile --tag registry.example.com/acme-terraform-resource .
ARG IMAGE=registry.example.com/concourse-terraform-resource

FROM ${IMAGE} AS fill
COPY . /repo
RUN concourse-terraform tools /opt/tools /repo/terraform/app /repo/terraform/servers

# The repository itself stays out of the image.
FROM ${IMAGE}
COPY --from=fill /opt/tools /opt/tools

# Each pull request gets an environment of its own, and a comment with what it would do to production.
# A nightly sweep destroys the environments that have not been applied for a week, long after their branches are gone.
resource_types:
  - name: terraform
    type: registry-image
    source: { repository: ((registry))/concourse-terraform-resource }
  - name: pull-request
    type: registry-image
    source: { repository: teliaoss/github-pr-resource }

resources:
  - name: pull-request
    type: pull-request
    source:
      repository: ((github_repository))
      access_token: ((github_token))
      # Planning runs the pull request's code with your credentials.
      disable_forks: true

  - name: nightly
    type: time
    source: { start: "02:00", stop: "03:00" }

  - name: environments
    type: terraform
    source:
      backend_type: s3
      backend_config: &backend
        bucket: ((state_bucket))
        key: web/terraform.tfstate
        region: eu-west-1

  # Previews have a resource of their own, because every put's version becomes the latest of its resource.
  - name: production-preview
    type: terraform
    source: { env_name: production, backend_type: s3, backend_config: *backend }

jobs:
  - name: preview
    plan:
      - { get: pull-request, trigger: true, version: every }
      - put: production-preview
        params: { action: preview, terraform_source: pull-request/terraform/app, report_errors: true }
      - put: pull-request
        params: { path: pull-request, comment_file: production-preview/plan.md }
      # Only now that the comment is posted does a broken request fail the build.
      - put: production-preview
        params: { action: verify, plan: production-preview }

  - name: deploy
    plan:
      - { get: pull-request, trigger: true, version: every }
      - { load_var: number, file: pull-request/.git/resource/pr, reveal: true }
      - put: environments
        params:
          env_name: pr-((.:number))-web
          terraform_source: pull-request/terraform/app
          vars: { servers: 1 }
          delete_on_failure: true

  - name: sweep
    plan:
      - { get: nightly, trigger: true }
      - put: environments
        params: { action: retire, match: pr-*, group_by: '^pr-\d+', idle_for: 7d }

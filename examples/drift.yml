# Every hour, compares production with the inputs of its last apply. The job goes red when something was changed by hand.
resource_types:
  - name: terraform
    type: registry-image
    source: { repository: ((registry))/concourse-terraform-resource }

resources:
  - name: hourly
    type: time
    source: { interval: 1h }

  - name: production-drift
    type: terraform
    source:
      env_name: production
      backend_type: s3
      backend_config:
        bucket: ((state_bucket))
        key: web/terraform.tfstate
        region: eu-west-1

jobs:
  - name: detect-drift
    serial: true
    plan:
      - { get: hourly, trigger: true }
      - put: production-drift
        params: { action: preview, report_errors: true }
      # A put that fails leaves no files. So send production-drift/plan.md wherever you like here, and fail afterwards.
      - put: production-drift
        params: { action: verify, plan: production-drift, fail_on: drift }

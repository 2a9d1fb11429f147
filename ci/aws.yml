# The AWS provider, and moto, which stands in for AWS. ci/tools installs them.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - terraform-provider-aws=6.46.0
  - moto=5.1.22

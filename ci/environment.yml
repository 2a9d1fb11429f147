# The programs that the tests run against. ci/tools installs them.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - terraform=1.15.5
  - opentofu=1.11.5
  - conftest=0.68.0
  - minio-server=2025.01.20.14.49.07
  - postgresql=17
  - consul=1.7.3
  - openssh=10.2p1
  - openssl
  - tcsh
  - terraform-provider-local=2.5.3
  - terraform-provider-null=3.2.4
# Installed beside the above, because one environment cannot hold two versions:
# oldest-terraform=1.7.5

# The browser that plan.html is tested in. ci/tools installs it. conda-forge's firefox does not name the libraries that it needs.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - firefox=157.0
  - gtk3
  - alsa-lib
  - dbus
  - xorg-libxtst
  - font-ttf-source-code-pro
  - font-ttf-ubuntu

# Sourced by the scripts that install programs from conda-forge.

install_package() { # FOLDER PACKAGE[=VERSION], into a prefix of its own
  local prefix=$1/${2%%=*}
  [[ -d $prefix/conda-meta ]] || micromamba create -y -q -p "$prefix" -c conda-forge "$2" >/dev/null 2>&1 ||
    { echo "${0##*/}: could not install $2 with micromamba" >&2; exit 1; }
}

# shellcheck shell=bash
# A kernel booted without Landlock, and then with user namespaces switched off as well.

outside() { boot 6.1 lsm=yama; }

nothing_runs() {
  enter_project
  exits "run fails as Safehouse" 125 safehouse run -- touch ran
  says "and says why" 'neither user namespaces nor Landlock' safehouse run -- touch ran
  succeeds "the command did not run" test ! -e ran
  exits "doctor fails" 1 safehouse doctor
}

inside() {
  install_package
  echo "-- with namespaces alone"
  logged_in main_job nested-sockets abstract-sockets
  echo "-- with neither"
  sysctl -q user.max_user_namespaces=0
  logged_in nothing_runs
}

# Sourced by Linux's shell before the rows.
cd /tmp || exit
dd if=/dev/zero of=/tmp/file bs=64k count=16 2>/dev/null

# lmbench would otherwise calibrate itself for minutes. A clock that counts instructions needs none.
export TIMING_O=0 LOOP_O=0
mkdir -p /var/tmp/lmbench
cp /bin/hello /var/tmp/lmbench 2>/dev/null

# So that the sink counts no packet but the benchmark's.
echo 1 >/proc/sys/net/ipv6/conf/jar-sink/disable_ipv6
ip address add 10.9.0.1/24 dev jar-sink
ip link set jar-sink up

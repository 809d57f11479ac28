# The folder in which each case starts. `medium`, from standard input, is longer than the buffers.
set -e
mkdir -p /fixture /data /tmp /etc
echo 'root:x:0:0:root:/root:/bin/sh' >/etc/passwd
echo 'root:x:0:' >/etc/group
cat >/data/medium
gzip </data/medium >/data/medium.gz
cd /fixture
mkdir -p tree/branch/twig tree/bare
printf 'pear 3\napple 10\nfig 2\napple 10\nPlum 7\n\ncherry\t25\n' >text
printf 'a 1\nb 2\nc 3\n' >left
printf 'a 1\nc 4\nd 5\n' >right
printf 'no end of line' >ragged
printf '\0\1\2\377\376\n\r\0tail' >bytes
: >empty
echo leaf >tree/branch/twig/leaf
echo odd >'tree/a name with $paces'
echo hidden >tree/.hidden
chmod 600 tree/.hidden
chown 12:34 tree/branch/twig/leaf
ln -s ../text tree/link
ln -s nowhere dangling
ln -s loop loop
find . | while read -r name; do touch -h -d '2001-10-02 03:04:05' "$name"; done
touch -d '2003-04-05 06:07:08' left /data/*
tar cf /data/tree.tar tree

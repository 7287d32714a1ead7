"""Servers on one network, each with its own /etc, /var/lib and /root, for the manual's commands.

Every package is there already, but they have no systemd.
A stand-in for `systemctl` starts each service as its unit says.
"""
import concurrent.futures
import subprocess

from network import inside
from programs import BUILD, ROOT, run, spawn

# What installing the packages would do, on layers that end with the machine.
BOOT = r"""
mount -t tmpfs tmpfs /run
for dir in /etc /var/lib /usr/share /usr/local/bin; do
  mkdir -p /run/new$dir /run/work$dir
  mount -t overlay overlay -o lowerdir=$dir,upperdir=/run/new$dir,workdir=/run/work$dir $dir
done
hostname "host${address##*.}"
{ echo 127.0.0.1 localhost; seq 99 | sed 's/.*/10.0.0.& host&/'; } >/etc/hosts
mkdir -p /etc/snowgun /usr/share/doc/snowgun
cp -r "$deploy/examples" /usr/share/doc/snowgun
install -D -m 644 -t /usr/share/snowgun "$deploy/snowgun.rules.yml"
cp "$deploy/examples/snowgun.toml" /etc/snowgun
systemd-sysusers - <"$deploy/snowgun.sysusers"
for program in snowgun snowgund; do
  touch /usr/local/bin/$program
  mount --bind "$build/$program" /usr/local/bin/$program
done
sed s,@bindir@,/usr/local/bin, "$deploy/snowgund.service.in" >/run/snowgund.service
cp /lib/systemd/system/{etcd,prometheus,prometheus-alertmanager}.service /run
ln -s /bin/true /usr/local/bin/apt-get
echo "$zookeeper_unit" >/run/zookeeper.service
echo "$systemctl" >/usr/local/bin/systemctl
chmod +x /usr/local/bin/systemctl
mount -t tmpfs -o mode=700 tmpfs /root
echo booted
sleep infinity & wait
"""
SYSTEMCTL = r"""#!/bin/bash -e
unit=${!#}
[[ $* != "enable $unit" ]] || exit 0
setting() { sed -n "s/^$1=//p" "/run/$unit.service"; }
user=$(setting User) state=$(setting StateDirectory)
[[ $1 != stop && $1 != disable ]] ||
  exec start-stop-daemon --stop --quiet --oknodo --retry 20 --pidfile "/run/$unit.pid"
[[ -z $state ]] || { mkdir -p "/var/lib/$state"; chown -R "$user:" "/var/lib/$state"; }
[[ $(setting Type) != notify ]] || await=--notify-await
unset "${!ETCDCTL_@}"
set -a
[[ ! -f /etc/default/$unit ]] || . "/etc/default/$unit"
eval "set -- $(setting ExecStart)"
start-stop-daemon --stop --quiet --oknodo --retry 20 --pidfile "/run/$unit.pid"
start-stop-daemon --start --background $await --chuid "$user" --output "/run/$unit.log" \
  --make-pidfile --pidfile "/run/$unit.pid" --startas "$1" -- "${@:2}"
"""
ZOOKEEPER_UNIT = """User=zookeeper
ExecStart=/usr/bin/java -Xmx256m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData \
-cp /usr/share/java/zookeeper.jar org.apache.zookeeper.server.quorum.QuorumPeerMain \
/etc/zookeeper/conf/zoo.cfg"""
PATH = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Machine:
    def __init__(self, stack, namespace, address):
        with inside(namespace):
            self.init = spawn(
                stack, "unshare", "--mount", "--uts", "--pid", "--mount-proc", "--fork",
                "--kill-child", "bash", "-ec", BOOT,
                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                env={"PATH": PATH, "deploy": str(ROOT / "tools/deploy"), "build": str(BUILD),
                     "address": address, "systemctl": SYSTEMCTL, "zookeeper_unit": ZOOKEEPER_UNIT})
        said = []
        while (line := self.init.stdout.readline()) != "booted\n":
            assert line, said
            said.append(line)
        stack.callback(lambda: print(self.run("tail -n 20 /run/*.log", status=None)))

    def run(self, script, **options):
        """As root, to its first failure. Returns all that it printed."""
        spaces = f"/proc/{self.init.pid}/ns"
        return run("nsenter", f"--mount={spaces}/mnt", f"--net={spaces}/net",
                   f"--uts={spaces}/uts", f"--pid={spaces}/pid_for_children",
                   "env", "-i", f"PATH={PATH}", "HOME=/root",
                   "bash", "-ec", f"exec 2>&1; cd; {script}", timeout=120, **options).stdout

    def copy(self, paths, *others):
        packed = self.run(f"tar -cP {paths} | base64")
        for other in others:
            other.run("base64 -d | tar -xP", input=packed)


class Office:
    """A switch, with no way out."""

    def __init__(self, stack, network):
        self.stack, self.network, self.switch = stack, network, network.namespace()
        run("ip", "-n", self.switch, "link", "add", "switch", "up", "type", "bridge")

    def plug(self, address):
        """Returns a network namespace with that address."""
        host, port = self.network.namespace(), "port" + address.rsplit(".", 1)[1]
        run("ip", "-n", self.switch, "link", "add", port, "master", "switch", "up", "type", "veth",
            "peer", "name", "eth0", "netns", host)
        run("ip", "-n", host, "address", "add", f"{address}/24", "dev", "eth0")
        run("ip", "-n", host, "link", "set", "eth0", "up")
        return host

    def machine(self, address):
        return Machine(self.stack, self.plug(address), address)


def at_once(machines, scripts, **options):
    with concurrent.futures.ThreadPoolExecutor(len(machines)) as pool:
        return list(pool.map(lambda each, script: each.run(script, **options), machines, scripts))

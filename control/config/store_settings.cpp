#include "control/config/store_settings.h"

#include <algorithm>

#include "control/os/files.h"
#include "core/base/text.h"

namespace snowgun {

std::string read_password(const std::string& path) {
  constexpr std::size_t max_password_size = 4096;
  std::string password = read_file(path, max_password_size);
  if (password.find('\0') != std::string::npos)
    throw Error("{} is not UTF-8; save the file as UTF-8", path);
  if (password.starts_with("\xEF\xBB\xBF")) password.erase(0, 3);
  password.erase(password.find_last_not_of("\r\n") + 1);
  return password;
}

StoreAddress address_of(const StoreSettings& store) {
  return match(
      store, [](const FileStoreSettings&) { return StoreAddress{}; },
      [](const EtcdSettings& etcd) {
        std::vector<std::string> urls(etcd.endpoints.size());
        std::ranges::transform(etcd.endpoints, urls.begin(), public_url);
        std::ranges::sort(urls);
        StoreAddress address{{"shown", join(urls)}, {"namespace", etcd.name_space}};
        if (!etcd.user.empty()) address["user"] = etcd.user;
        for (const auto& [key, path] : {std::pair{"ca_file", etcd.tls.ca_file},
                                        {"cert_file", etcd.tls.cert_file},
                                        {"key_file", etcd.tls.key_file},
                                        {"password_file", etcd.password_file}}) {
          if (!path.empty()) address[key] = absolute(Path(path));
        }
        return address;
      },
      [](const ZooKeeperSettings& zookeeper) {
        const std::set<std::string> servers(zookeeper.servers.begin(), zookeeper.servers.end());
        StoreAddress address{{"shown", join(servers)}, {"namespace", zookeeper.name_space}};
        if (!zookeeper.chroot.empty()) address["chroot"] = zookeeper.chroot;
        if (!zookeeper.user.empty()) {
          address["user"] = zookeeper.user;
          address["password_file"] = absolute(Path(zookeeper.password_file));
        }
        return address;
      });
}

StoreSettings remembered_store(const HostState& host_state) {
  if (host_state.store == FileStoreSettings::name()) return FileStoreSettings{};
  StoreAddress address = host_state.address;
  const auto shown = split(address["shown"], ", ");
  const std::string kind = host_state.store.substr(0, host_state.store.find(':'));
  if (shown.empty() || (kind != EtcdSettings::kind && kind != ZooKeeperSettings::kind)) {
    throw Error("the state directory does not say where the store {} is", quote(host_state.store));
  }
  const std::string& password_file = address["password_file"];
  const std::string password = password_file.empty() ? "" : read_password(password_file);
  if (kind == ZooKeeperSettings::kind) {
    return ZooKeeperSettings{.servers = {shown.begin(), shown.end()},
                             .chroot = address["chroot"],
                             .name_space = address["namespace"],
                             .user = address["user"],
                             .password_file = password_file,
                             .password = password};
  }
  return EtcdSettings{.endpoints = {shown.begin(), shown.end()},
                      .name_space = address["namespace"],
                      .tls = {address["ca_file"], address["cert_file"], address["key_file"]},
                      .user = address["user"],
                      .password_file = password_file,
                      .password = password};
}

}  // namespace snowgun

// Inserts rows until its input ends. Each line of input is the path of a new key.
#include <postgresql/libpq-fe.h>
#include <snowgun/client.h>

#include <atomic>
#include <iostream>
#include <thread>

int main(int, char** argv) {
  const std::string servers = argv[1];
  snowgun::Client client(
      {servers.substr(0, servers.find(',')), servers.substr(servers.find(',') + 1)},
      {.stream = "orders", .key_file = argv[2]}, {.background = true});
  PGconn* database =
      PQsetdbLogin("127.0.0.1", argv[3], nullptr, nullptr, "postgres", "postgres", "");
  std::atomic<bool> ended = false;
  const std::jthread keys([&] {
    for (std::string path; std::getline(std::cin, path);) client.set_key_file(path);
    ended = true;
  });
  int count = 0;
  for (; !ended; ++count) {
    const std::string sql =
        "INSERT INTO orders VALUES (" + std::to_string(client.next()) + ", 'c++')";
    PGresult* result = PQexec(database, sql.c_str());
    if (PQresultStatus(result) != PGRES_COMMAND_OK) {
      std::cerr << PQerrorMessage(database);
      std::_Exit(1);
    }
    PQclear(result);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  std::cout << count << '\n';
}

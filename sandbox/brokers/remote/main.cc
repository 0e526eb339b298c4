// safehouse-broker: one fetch, push, LFS transfer or call to GitHub, made as the user.
#include "sandbox/brokers/remote/git_server.h"
#include "sandbox/guard/remote_url.h"

namespace safehouse::broker {
namespace {

Result<> Serve(const v1::BrokerJob& job) {
  const v1::BrokerRequest::Service service = job.request().service();
  if (service == v1::BrokerRequest::GITHUB) return ServeGitHub(job);
  if (service != v1::BrokerRequest::FETCH && service != v1::BrokerRequest::PUSH)
    return ServeLfs(job);
  const bool is_http = TRY(RemoteUrl::Parse(job.url())).is_http;
  const std::unique_ptr<GitServer> server = TRY(is_http ? ReachOverHttp(job) : ReachOverSsh(job));
  return service == v1::BrokerRequest::PUSH ? ServePush(job, *server) : server->Fetch();
}

}  // namespace
}  // namespace safehouse::broker

int main() { return safehouse::broker::ServeJob(safehouse::broker::Serve); }

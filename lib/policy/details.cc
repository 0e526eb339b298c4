#include "lib/policy/details.h"

#include "lib/policy/rules.h"

namespace safehouse {

bool IsDetail(const v1::Event& event) {
  return event.has_command() || event.has_files() || event.has_brokered() ||
         event.traffic().is_direct();
}

void AddDetailFields(const v1::Event& event, JsonObject& json) {
  if (const v1::CommandRun& run = event.command(); event.has_command()) {
    json.Number("pid", run.pid())
        .Texts("command", run.arguments())
        .Bool("by_agent", run.by_agent());
  }
  if (const v1::FilesChanged& files = event.files(); event.has_files()) {
    json.Texts("created", files.created())
        .Texts("changed", files.changed())
        .Texts("deleted", files.deleted())
        .Objects("renamed", Mapped(files.renamed(), [](const v1::FilesChanged::Rename& rename) {
                   return JsonObject().Text("from", rename.from()).Text("to", rename.to());
                 }));
  }
  if (event.has_push()) {
    json.Text("repository", event.push().repository())
        .Objects("refs", Mapped(event.push().updates(), [](const v1::RefUpdate& update) {
                   return JsonObject()
                       .Text("ref", update.ref())
                       .Text("old", update.old_id())
                       .Text("new", update.new_id())
                       .Text("outcome", update.outcome());
                 }));
  }
  if (const v1::Signature& signature = event.signature(); event.has_signature()) {
    json.Text("repository", signature.repository())
        .Text("format", signature.format())
        .Text("tag", signature.tag())
        .Text("object", signature.target())
        .Texts("parents", signature.parents());
  }
  if (const v1::BrokeredRequest& request = event.brokered(); event.has_brokered()) {
    json.Text("method", request.method())
        .Text("host", request.host())
        .Text("path", request.path())
        .Number("status", request.status());
  }
}

std::string DescribePush(const v1::Push& push) {
  return Join(Mapped(push.updates(),
                     [](const v1::RefUpdate& update) {
                       return Cat(update.ref(), " ", update.old_id(), "..", update.new_id(), ": ",
                                  update.outcome());
                     }),
              "; ");
}

std::string DescribeSignature(const v1::Signature& signature) {
  if (!signature.tag().empty()) return Cat("tag ", signature.tag(), " of ", signature.target());
  return Cat("commit of tree ", signature.target(), signature.parents().empty() ? "" : " on ",
             Join(signature.parents(), ", "));
}

std::vector<std::pair<std::string_view, std::string>> ListChanges(const v1::FilesChanged& files) {
  std::vector<std::pair<std::string_view, std::string>> changes;
  for (const std::string& path : files.created()) changes.emplace_back("created", path);
  for (const std::string& path : files.changed()) changes.emplace_back("changed", path);
  for (const std::string& path : files.deleted()) changes.emplace_back("deleted", path);
  for (const v1::FilesChanged::Rename& rename : files.renamed()) {
    changes.emplace_back("renamed", rename.from());
    changes.emplace_back("to", rename.to());
  }
  return changes;
}

std::string DescribeRequest(const v1::BrokeredRequest& request) {
  return Cat(request.method(), " ", request.path(), ": ",
             request.status() == 0 ? "no answer" : Cat(request.status()));
}

std::string DescribeException(const v1::TeamException& exception) {
  return Cat(exception.origin().reason(), ", until ", exception.last_day(), " (",
             DescribeOrigin(exception.origin(), "/"), ")");
}

JsonObject ExceptionToJson(const v1::TeamException& exception) {
  const std::string& stamp = exception.origin().team();
  return JsonObject()
      .Text("team", stamp.substr(0, stamp.find(' ')))
      .Text("why", exception.origin().reason())
      .Text("expires", exception.last_day())
      .Texts("widens", exception.widens());
}

void AddWhatWasInForce(const v1::SessionStarted& started, JsonObject& json) {
  if (const auto& repository = started.repository(); started.has_repository()) {
    json.Object("repository", JsonObject()
                                  .Text("remote", repository.remote())
                                  .Text("branch", repository.branch())
                                  .Text("commit", repository.commit()));
  } else {
    json.Null("repository");
  }
  const auto teams = Mapped(started.teams(), [](const v1::TeamStamp& team) {
    return JsonObject().Text("name", team.name()).Number("version", team.version());
  });
  json.Texts("features", started.features())
      .Texts("secrets", started.secrets())
      .Objects("teams", teams)
      .Objects("exceptions", Mapped(started.exceptions(), ExceptionToJson))
      .Bool("undo", started.has_undo());
}

JsonObject GuaranteesToJson(const google::protobuf::RepeatedPtrField<v1::Guarantee>& guarantees) {
  JsonObject json;
  for (const v1::Guarantee& guarantee : guarantees) json.Bool(guarantee.name(), guarantee.holds());
  return json;
}

void AddExitStatus(bool is_known, int status, JsonObject& json) {
  if (is_known) {
    json.Number("exit_status", status);
  } else {
    json.Null("exit_status");
  }
}

}  // namespace safehouse

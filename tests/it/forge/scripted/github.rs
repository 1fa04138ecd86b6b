//! GitHub's REST API for pull requests, checks, refs and workflows.

use serde_json::{Value, json};

use super::*;
use crate::scripted_services::{ME, Request, Response, State};

fn refusal(status: u16, message: &str) -> Response {
    Response::json(status, json!({ "message": message }))
}

/// `None` leaves the request to the tracker.
pub fn answer(request: &Request, state: &State, site: &mut Site) -> Result<Option<Response>, Response> {
    let segments = request.segments();
    if segments == ["graphql"] {
        return Ok(Some(Response::ok(graphql(request, site))));
    }
    let ["repos", "acme", "shop", path @ ..] = &segments[..] else { return Ok(None) };
    let wrapped = |name: &str, items: Vec<Value>| {
        let (total, page) = (items.len(), state.page(request, items));
        let items: Value = serde_json::from_str(&page.body).unwrap_or_default();
        Response { body: json!({ "total_count": total, (name): items }).to_string(), ..page }
    };
    Ok(Some(match (request.method.as_str(), path) {
        (_, ["actions" | "rules", ..]) if site.rules.is_old_server => Response::not_found(),
        ("GET", ["branches", _]) => {
            let checks = site
                .rules
                .protected_app_checks
                .iter()
                .map(|name| json!({ "context": name, "app_id": 15368 }));
            let required =
                json!({ "contexts": site.rules.protected_checks, "checks": Vec::from_iter(checks) });
            Response::ok(json!({ "protection": { "required_status_checks": required } }))
        }
        ("GET", ["rules", "branches", _]) => {
            let checks =
                Vec::from_iter(site.rules.ruleset_checks.iter().map(|name| json!({ "context": name })));
            let rule = json!({ "type": "required_status_checks", "parameters": { "required_status_checks": checks } });
            state.page(request, vec![json!({ "type": "deletion" }), rule])
        }
        ("GET", ["pulls"]) => {
            request.only(&["state", "head", "per_page", "page"])?;
            let from = |pull: &&Pull| request.param("head") == Some(&format!("acme:{}", pull.branch));
            state.page(request, site.pulls.iter().filter(from).map(|one| pull(site, one)).collect())
        }
        ("POST", ["pulls"]) => {
            request.only(&["head", "base", "title", "body"])?;
            let opened = site.open(
                request.text("head")?,
                request.text("base")?,
                request.text("title")?,
                request.text("body")?,
            );
            Response::json(201, pull(site, &opened.ok_or_else(|| refusal(422, "Validation Failed"))?))
        }
        (_, [kind @ ("pulls" | "issues"), number, rest @ ..]) => match site.pull(number).cloned() {
            Some(found) => about_pull(request, state, site, kind, found, rest)?,
            None => return Ok(None),
        },
        ("GET", ["collaborators", user, "permission"]) => {
            let permission = if [MAINTAINER, ME].contains(user) { "write" } else { "read" };
            Response::ok(json!({ "permission": permission, "role_name": permission }))
        }
        ("GET", ["git", "ref", name @ ..]) => {
            let name = format!("refs/{}", name.join("/"));
            let sha = site.resolve(&name).ok_or_else(Response::not_found)?;
            Response::ok(json!({ "ref": name, "object": { "type": "commit", "sha": sha } }))
        }
        ("POST", ["git", "refs"]) => {
            request.only(&["ref", "sha"])?;
            let made = site.git(&["update-ref", request.text("ref")?, request.text("sha")?, ""]);
            made.ok_or_else(|| refusal(422, "Reference already exists"))?;
            Response::json(201, json!({ "ref": request.body["ref"] }))
        }
        ("GET", ["commits", sha, "check-runs"]) => {
            let on_it = site.pipelines.iter().filter(|pipeline| pipeline.commit == *sha);
            let checks = on_it.flat_map(|pipeline| {
                pipeline.jobs().into_iter().map(move |(id, name, ci)| {
                    let (status, conclusion) = verdict(ci);
                    json!({
                        "id": id, "name": name, "status": status, "conclusion": conclusion, "html_url": null,
                        "app": { "slug": "github-actions" }, "check_suite": { "id": pipeline.id },
                        "output": { "title": null, "summary": null, "text": null },
                    })
                })
            });
            wrapped("check_runs", checks.collect())
        }
        ("GET", ["commits", _, "status"]) => {
            Response::ok(json!({ "state": "pending", "statuses": [], "total_count": 0 }))
        }
        ("GET", ["actions", "runs"] | ["actions", "workflows", "ci.yml", "runs"]) => {
            request.only(&["head_sha", "event", "branch", "per_page", "page"])?;
            let wanted = |run: &Value| {
                [("head_sha", "head_sha"), ("event", "event"), ("branch", "head_branch")]
                    .iter()
                    .all(|(name, field)| request.param(name).is_none_or(|value| run[*field] == value))
            };
            wrapped(
                "workflow_runs",
                site.pipelines.iter().rev().map(|one| run(site, one)).filter(wanted).collect(),
            )
        }
        ("POST", ["actions", "workflows", "ci.yml", "dispatches"]) => {
            request.only(&["ref"])?;
            let started = site.start_pipeline(
                request.text("ref")?.trim_start_matches("refs/heads/"),
                Ci::Running,
                true,
            );
            started.ok_or_else(|| refusal(422, "No ref found"))?;
            Response::text(204, "")
        }
        ("GET", ["actions", "jobs", id, "logs"]) => {
            Response::text(302, "").with("location", format!("{}/blobs/{id}?sig=signed", site.url))
        }
        _ => return Ok(None),
    }))
}

fn graphql(request: &Request, site: &mut Site) -> Value {
    let variables = &request.body["variables"];
    if site.rules.is_old_server {
        return json!({ "errors": [{ "extensions": { "code": "undefinedField" }, "message": "no such field" }] });
    }
    if request.is_write() {
        let pull = site.pull(variables["id"].as_str().unwrap().trim_start_matches("PR_")).unwrap().clone();
        assert_eq!(variables["commit"], pull.head);
        site.queued.push(pull.number);
        return json!({ "data": { "enqueuePullRequest": { "mergeQueueEntry": { "id": "MQE_1" } } } });
    }
    assert_eq!((&variables["owner"], &variables["name"]), (&json!("acme"), &json!("shop")));
    let pull = site.pull(&variables["number"].to_string()).unwrap().clone();
    json!({ "data": { "repository": { "pullRequest": {
        "id": format!("PR_{}", pull.number), "merged": pull.fate == Fate::Merged,
        "reviewDecision": site.rules.wants_review.then_some("REVIEW_REQUIRED"),
        "isMergeQueueEnabled": site.rules.has_queue, "isInMergeQueue": site.queued.contains(&pull.number),
    } } } })
}

fn about_pull(
    request: &Request,
    state: &State,
    site: &mut Site,
    kind: &str,
    found: Pull,
    path: &[&str],
) -> Result<Response, Response> {
    let number = found.number.to_string();
    Ok(match (request.method.as_str(), kind, path) {
        ("GET", "pulls", []) => {
            let mut json = pull(site, &found);
            let is_behind = || site.git(&["merge-base", "--is-ancestor", &found.base, &found.head]).is_none();
            json["mergeable_state"] = match site.merged_tree(&found) {
                None => "dirty",
                Some(_) if site.wants_newest_base && is_behind() => "behind",
                Some(_) if site.rules.wants_review => "blocked",
                Some(_) => "clean",
            }
            .into();
            Response::ok(json)
        }
        ("GET", "pulls", ["reviews"]) => {
            let user = json!({ "login": MAINTAINER, "type": "User" });
            let reviews = [("APPROVED", "Looks good"), ("COMMENTED", "")].into_iter().zip(1..);
            let review =
                |((state, body), id)| json!({ "id": id, "user": user, "state": state, "body": body });
            state.page(request, reviews.map(review).collect())
        }
        ("GET", _, ["comments"]) => {
            let notes =
                found.notes.iter().zip(1..).filter(|(note, _)| note.place.is_some() == (kind == "pulls"));
            let comment = |(note, id): (&Note, u64)| {
                let (path, line) = note.place.clone().unzip();
                let user = json!({ "login": note.author, "type": "User" });
                json!({ "id": id, "user": user, "body": note.body, "path": path, "line": line })
            };
            state.page(request, notes.map(comment).collect())
        }
        ("POST", "issues", ["comments"]) => {
            request.only(&["body"])?;
            let note = Note { author: ME.into(), body: request.text("body")?.into(), place: None };
            site.pull(&number).unwrap().notes.push(note);
            Response::json(201, json!({ "id": found.notes.len() + 1 }))
        }
        ("PUT", "pulls", ["merge"]) => {
            request.only(&["sha", "merge_method"])?;
            let squash = request.text("merge_method")? != "merge";
            if request.body["sha"].as_str().is_some_and(|sha| sha != found.head) {
                return Err(refusal(409, "Head branch was modified. Review and try the merge again."));
            }
            if site.is_strict && !squash {
                return Err(refusal(405, "Merge commits are not allowed on this repository."));
            }
            let sha =
                site.merge(&number, squash).ok_or_else(|| refusal(405, "Pull Request is not mergeable"))?;
            Response::ok(json!({ "sha": sha, "merged": true, "message": "Pull Request successfully merged" }))
        }
        _ => Response::not_found(),
    })
}

fn pull(site: &Site, pull: &Pull) -> Value {
    json!({
        "number": pull.number,
        "html_url": format!("{}/acme/shop/pull/{}", site.url, pull.number),
        "state": if pull.fate == Fate::Open { "open" } else { "closed" },
        "merged_at": (pull.fate == Fate::Merged).then_some("2026-01-05T09:00:00Z"),
        "merge_commit_sha": pull.merged_as,
        "head": { "ref": pull.branch, "sha": pull.head },
        "base": { "ref": pull.base, "sha": site.head_of(&pull.base) },
    })
}

fn verdict(state: Ci) -> (&'static str, Option<&'static str>) {
    match state {
        Ci::Running => ("in_progress", None),
        Ci::Green => ("completed", Some("success")),
        Ci::Red => ("completed", Some("failure")),
        Ci::Cancelled => ("completed", Some("cancelled")),
    }
}

fn run(site: &Site, pipeline: &Pipeline) -> Value {
    let is_forgiven = site.rules.continues_on_error && pipeline.state == Ci::Red;
    let (status, conclusion) = verdict(if is_forgiven { Ci::Green } else { pipeline.state });
    json!({
        "id": pipeline.id, "workflow_id": 1, "name": "CI", "check_suite_id": pipeline.id,
        "event": pipeline.event,
        "head_sha": pipeline.commit, "head_branch": pipeline.branch, "status": status, "conclusion": conclusion,
        "html_url": format!("{}/acme/shop/actions/runs/{}", site.url, pipeline.id),
    })
}

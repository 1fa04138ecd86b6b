//! GitLab's REST API for merge requests, pipelines, branches and tags.

use serde_json::{Value, json};

use super::*;
use crate::scripted_services::{ME, Request, Response, State};

/// A child pipeline's id is its parent's and this.
const CHILD: u64 = 1000;

fn refusal(status: u16, message: &str) -> Response {
    Response::json(status, json!({ "message": message }))
}

fn user_id(name: &str) -> u64 {
    [ME, MAINTAINER, SERVICE_ACCOUNT]
        .iter()
        .position(|member| *member == name)
        .map_or(99, |index| index as u64 + 1)
}

/// `None` leaves the request to the tracker.
pub fn answer(request: &Request, state: &State, site: &mut Site) -> Result<Option<Response>, Response> {
    let segments = request.segments();
    if let ["api", "v4", "users", id] = &segments[..] {
        return Ok(Some(Response::ok(json!({ "bot": *id == user_id(SERVICE_ACCOUNT).to_string() }))));
    }
    let ["api", "v4", "projects", "acme/shop" | "7", path @ ..] = &segments[..] else { return Ok(None) };
    let triggers = if site.rules.is_old_server { "bridges" } else { "trigger_jobs" };
    Ok(Some(match (request.method.as_str(), path) {
        ("GET", []) if site.rules.has_queue => {
            Response::ok(json!({ "merge_trains_enabled": true, "merge_pipelines_enabled": true }))
        }
        ("POST", ["merge_trains", "merge_requests", number]) => {
            request.only(&["sha", "squash"])?;
            let pull = site.pull(number).ok_or_else(Response::not_found)?.clone();
            assert_eq!(request.body["sha"], pull.head);
            site.queued.push(pull.number);
            Response::json(201, json!([{ "status": "idle" }]))
        }
        ("GET", ["merge_trains", "merge_requests", number]) => {
            match site.queued.contains(&number.parse().unwrap()) {
                true => Response::ok(json!({ "status": "fresh" })),
                false => Response::not_found(),
            }
        }
        ("GET", ["pipelines", id, list]) if *list == triggers => {
            let parent = site
                .pipelines
                .iter()
                .filter(|one| one.id.to_string() == *id && site.rules.has_child_pipeline);
            let trigger = |one: &Pipeline| {
                json!({ "id": 1, "name": "suites", "status": status(one.state), "allow_failure": false,
                    "downstream_pipeline": { "id": one.id + CHILD, "project_id": 7 } })
            };
            state.page(request, parent.map(trigger).collect())
        }
        ("GET", ["merge_requests"]) => {
            request.only(&["state", "source_branch", "per_page", "page"])?;
            let from = |pull: &&Pull| request.param("source_branch") == Some(&pull.branch);
            state.page(request, site.pulls.iter().filter(from).map(|one| merge_request(site, one)).collect())
        }
        ("POST", ["merge_requests"]) => {
            request.only(&[
                "source_branch",
                "target_branch",
                "title",
                "description",
                "remove_source_branch",
            ])?;
            let (branch, base) = (request.text("source_branch")?, request.text("target_branch")?);
            let opened = site.open(branch, base, request.text("title")?, request.text("description")?);
            let opened = opened.ok_or_else(|| refusal(409, "Another open merge request already exists"))?;
            Response::json(201, merge_request(site, &opened))
        }
        (_, ["merge_requests", number, rest @ ..]) => {
            let found = site.pull(number).ok_or_else(Response::not_found)?.clone();
            about_request(request, state, site, found, rest)?
        }
        ("GET", ["members", "all", "1" | "2" | "3"]) => Response::ok(json!({ "access_level": 30 })),
        ("GET", ["members", "all", _]) => Response::ok(json!({ "access_level": 20 })),
        ("GET", ["repository", kind @ ("branches" | "tags"), name]) => {
            let found =
                site.resolve(&format!("refs/{}/{name}", if *kind == "tags" { "tags" } else { "heads" }));
            Response::ok(json!({ "name": name, "commit": { "id": found.ok_or_else(Response::not_found)? } }))
        }
        ("POST", ["repository", "tags"]) => {
            request.only(&["tag_name", "ref"])?;
            let made = site.git(&["tag", "--", request.text("tag_name")?, request.text("ref")?]);
            made.ok_or_else(|| refusal(400, "Tag already exists"))?;
            Response::json(201, json!({ "name": request.body["tag_name"] }))
        }
        ("GET", ["pipelines"]) => {
            request.only(&["ref", "sha", "source", "order_by", "sort", "per_page", "page"])?;
            let wanted = |one: &Value| {
                ["ref", "sha", "source"]
                    .iter()
                    .all(|name| request.param(name).is_none_or(|value| one[*name] == value))
            };
            state.page(
                request,
                site.pipelines.iter().rev().map(|one| pipeline(site, one)).filter(wanted).collect(),
            )
        }
        ("POST", ["pipeline"]) => {
            request.only(&["ref"])?;
            let started = site.start_pipeline(request.text("ref")?, Ci::Running, true);
            Response::json(201, pipeline(site, &started.ok_or_else(|| refusal(400, "Reference not found"))?))
        }
        ("GET", ["pipelines", id, "jobs"]) => {
            let id: u64 = id.parse().unwrap();
            if site.rules.has_child_pipeline && id < CHILD {
                return Ok(Some(state.page(request, Vec::new())));
            }
            let found =
                site.pipelines.iter().find(|one| one.id == id % CHILD).ok_or_else(Response::not_found)?;
            let job = |(id, name, state)| json!({ "id": id, "name": name, "status": status(state), "allow_failure": false });
            state.page(request, found.jobs().into_iter().map(job).collect())
        }
        ("GET", ["jobs", _, "trace"]) => Response::text(200, &job_log()),
        _ => return Ok(None),
    }))
}

fn about_request(
    request: &Request,
    state: &State,
    site: &mut Site,
    found: Pull,
    path: &[&str],
) -> Result<Response, Response> {
    let number = found.number.to_string();
    Ok(match (request.method.as_str(), path) {
        ("GET", []) => Response::ok(merge_request(site, &found)),
        ("GET", ["notes"]) => {
            request.only(&["order_by", "sort", "per_page", "page"])?;
            let author = |name: &str| json!({ "id": user_id(name), "username": name });
            let own = json!({ "id": 1000, "body": "added 1 commit", "author": author(ME), "system": true });
            let note = |(note, id): (&Note, u64)| {
                let position =
                    note.place.as_ref().map(|(file, line)| json!({ "new_path": file, "new_line": line }));
                json!({ "id": id, "body": note.body, "author": author(&note.author), "system": false, "position": position })
            };
            state.page(request, std::iter::once(own).chain(found.notes.iter().zip(1..).map(note)).collect())
        }
        ("POST", ["notes"]) => {
            request.only(&["body"])?;
            let note = Note { author: ME.into(), body: request.text("body")?.into(), place: None };
            site.pull(&number).unwrap().notes.push(note);
            Response::json(201, json!({ "id": found.notes.len() + 1 }))
        }
        ("PUT", ["merge"]) => {
            request.only(&["sha", "squash"])?;
            if request.body["sha"].as_str().is_some_and(|sha| sha != found.head) {
                return Err(refusal(409, "SHA does not match HEAD of source branch"));
            }
            let squash = request.body["squash"] == true;
            if site.rules.merge_error.is_some() || (site.is_strict && !squash) {
                return Err(refusal(422, "Branch cannot be merged"));
            }
            if site.rules.wants_review || site.merge(&number, squash).is_none() {
                return Err(refusal(405, "405 Method Not Allowed"));
            }
            Response::ok(merge_request(site, &Pull { fate: Fate::Merged, ..found }))
        }
        _ => Response::not_found(),
    })
}

/// Its `head_pipeline` is the branch's last, which after a push is an earlier commit's.
fn merge_request(site: &Site, pull: &Pull) -> Value {
    let conflicts = site.merged_tree(pull).is_none();
    let detailed = match (conflicts, site.rules.wants_review) {
        (true, _) => "conflict",
        (_, true) => "not_approved",
        _ => "mergeable",
    };
    let last = site.pipelines.iter().rfind(|pipeline| pipeline.branch == pull.branch);
    json!({
        "iid": pull.number,
        "web_url": format!("{}/acme/shop/-/merge_requests/{}", site.url, pull.number),
        "state": (["opened", "merged", "closed"][pull.fate as usize]),
        "sha": pull.head, "source_branch": pull.branch, "target_branch": pull.base,
        "merge_commit_sha": pull.merged_as,
        "source_project_id": 7, "target_project_id": 7,
        "has_conflicts": conflicts, "detailed_merge_status": detailed,
        "squash_on_merge": site.is_strict, "merge_error": site.rules.merge_error,
        "head_pipeline": last.map(|last| pipeline(site, last)),
    })
}

fn status(state: Ci) -> &'static str {
    ["running", "success", "failed", "canceled"][state as usize]
}

fn pipeline(site: &Site, pipeline: &Pipeline) -> Value {
    json!({
        "id": pipeline.id, "sha": pipeline.commit, "ref": pipeline.branch, "status": status(pipeline.state),
        "source": if pipeline.fired { "api" } else { "push" },
        "web_url": format!("{}/acme/shop/-/pipelines/{}", site.url, pipeline.id),
    })
}

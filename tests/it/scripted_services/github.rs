//! GitHub's REST API for issues.

use serde_json::{Value, json};

use super::state::day;
use super::*;

pub fn answer(request: &Request, state: &mut State) -> Result<Response, Response> {
    if request.header("user-agent").is_none() {
        return Err(Response::text(403, "Request forbidden by administrative rules."));
    }
    let segments = request.segments();
    let path = match segments[..] {
        ["user"] => return Ok(Response::ok(json!({ "login": ME, "id": 1 }))),
        ["repos", "acme", "shop", ref path @ ..] => path,
        _ => return Err(Response::not_found()),
    };
    match (request.method.as_str(), path) {
        ("GET", ["milestones"]) => {
            request.only(&["state", "per_page", "page"])?;
            let due = |days| Some(format!("{}T07:00:00Z", day(days)));
            let all = [
                (1, "Someday", None),
                (6, "Sprint 6", due(-9)),
                (8, "Sprint 8", due(19)),
                (7, SPRINT, due(5)),
            ];
            let open = all.into_iter().filter(|_| state.has_sprint);
            let open = open.map(|(number, title, due)| json!({ "number": number, "title": title, "state": "open", "due_on": due }));
            Ok(state.page(request, open.collect()))
        }
        ("GET", ["issues"]) => list(request, state),
        ("POST", ["issues"]) => {
            request.only(&["title", "body"])?;
            let (title, body) = (request.text("title")?.into(), request.text("body")?.into());
            let number = state.add(Ticket { title, body, in_backlog: true, ..Ticket::default() });
            Ok(Response::json(201, issue(state, &state.find(&number.to_string())?)))
        }
        ("PATCH", ["issues", "comments", id]) => {
            request.only(&["body"])?;
            let amended =
                state.amend(|comment| comment.id.to_string() == *id, request.text("body")?)?.clone();
            Ok(Response::ok(comment(state, &amended)))
        }
        (_, ["issues", number, rest @ ..]) => about_issue(request, state.find(number)?, rest, state),
        _ => Err(Response::not_found()),
    }
}

fn list(request: &Request, state: &State) -> Result<Response, Response> {
    request.only(&["milestone", "state", "since", "creator", "sort", "direction", "per_page", "page"])?;
    let wanted = request.param("state").unwrap_or("open");
    let tickets = state.visible().filter(|ticket| {
        (wanted == "all" || (wanted == "closed") == ticket.is_done())
            && request.param("milestone").is_none_or(|number| number == "7" && !ticket.in_backlog)
            && request
                .param("since")
                .is_none_or(|since| ticket.changed_at() >= since.parse::<jiff::Timestamp>().unwrap())
    });
    let mut issues: Vec<_> = tickets.map(|ticket| issue(state, ticket)).collect();
    if request.param("direction") != Some("asc") {
        issues.reverse();
    }
    Ok(state.page(request, issues))
}

fn about_issue(
    request: &Request,
    mut ticket: Ticket,
    path: &[&str],
    state: &mut State,
) -> Result<Response, Response> {
    match (request.method.as_str(), path) {
        ("GET", []) => return Ok(Response::ok(issue(state, &ticket))),
        ("GET", ["dependencies", "blocked_by"]) => {
            let blockers = state.blockers(&ticket).into_iter().filter(|blocker| !blocker.is_hidden);
            return Ok(state.page(request, blockers.map(|blocker| issue(state, blocker)).collect()));
        }
        ("GET", ["comments"]) => {
            request.only(&["per_page", "page"])?;
            return Ok(state.page(request, ticket.comments.iter().map(|one| comment(state, one)).collect()));
        }
        ("POST", ["comments"]) => {
            request.only(&["body"])?;
            let made = state.comment(ticket.number, ME, request.text("body")?, Value::Null);
            return Ok(Response::json(201, comment(state, &made)));
        }
        ("PATCH", []) => {
            request.only(&["state", "state_reason"])?;
            ticket.relabel(request.text("state")? == "closed", |_| {});
        }
        ("POST", ["labels"]) => {
            request.only(&["labels"])?;
            let added =
                request.body["labels"].as_array().ok_or_else(|| Response::invalid("labels is missing"))?;
            ticket.relabel(ticket.is_done(), |labels| {
                labels.extend(added.iter().filter_map(Value::as_str).map(String::from))
            });
        }
        ("DELETE", ["labels", name]) if ticket.all_labels().iter().any(|label| label == name) => {
            ticket.relabel(ticket.is_done(), |labels| labels.retain(|label| label != name));
        }
        _ => return Err(Response::not_found()),
    }
    let changed = issue(state, &ticket);
    let stored = state.ticket(ticket.number).unwrap();
    *stored = ticket;
    Ok(Response::ok(if path.is_empty() { changed } else { changed["labels"].clone() }))
}

fn issue(state: &State, ticket: &Ticket) -> Value {
    let blockers = state.blockers(ticket);
    let mut issue = json!({
        "id": 9000 + ticket.number,
        "number": ticket.number,
        "title": ticket.title,
        "body": Some(&ticket.body).filter(|body| !body.is_empty()),
        "html_url": format!("{}/acme/shop/issues/{}", state.url, ticket.number),
        "repository_url": format!("{}/repos/acme/shop", state.url),
        "state": if ticket.is_done() { "closed" } else { "open" },
        "labels": ticket.all_labels().iter().map(|name| json!({ "name": name })).collect::<Value>(),
        "assignees": ticket.assignee.iter().map(|login| json!({ "login": login })).collect::<Value>(),
        "closed_at": ticket.is_done().then(|| ticket.changed_at().to_string()),
        "issue_dependencies_summary": {
            "blocked_by": blockers.iter().filter(|blocker| !blocker.is_done()).count(),
            "total_blocked_by": blockers.len(),
        },
    });
    if ticket.is_pull_request {
        issue["pull_request"] =
            json!({ "url": format!("{}/repos/acme/shop/pulls/{}", state.url, ticket.number) });
    }
    issue
}

fn comment(state: &State, comment: &Comment) -> Value {
    json!({
        "id": comment.id,
        "html_url": format!("{}/acme/shop/issues#issuecomment-{}", state.url, comment.id),
        "body": comment.body,
        "user": { "login": comment.author },
        "created_at": format!("{:.0}", comment.at),
    })
}

//! GitLab's REST API for issues, with its quick actions, and the one GraphQL query that counts blockers.

use serde_json::{Value, json};

use super::state::day;
use super::*;

pub fn answer(request: &Request, state: &mut State) -> Result<Response, Response> {
    let segments = request.segments();
    let path = match segments[..] {
        ["api", "v4", "user"] => return Ok(Response::ok(json!({ "id": 1, "username": ME }))),
        ["api", "graphql"] => return Ok(blocked_counts(request, state)),
        ["api", "v4", "projects", "acme/shop", ref path @ ..] => path,
        _ => return Err(Response::not_found()),
    };
    let timebox = |id: u64, title: &str, start, due| json!({ "id": id, "title": title, "start_date": day(start), "due_date": day(due) });
    match (request.method.as_str(), path) {
        ("GET", ["iterations"]) if state.is_paid => {
            request.only(&["state", "per_page", "page"])?;
            Ok(state.page(request, Vec::from_iter(state.has_sprint.then(|| timebox(53, SPRINT, -9, 5)))))
        }
        ("GET", ["milestones"]) => {
            request.only(&["state", "include_ancestors", "per_page", "page"])?;
            let current = state.has_sprint.then(|| timebox(7, SPRINT, -9, 5));
            Ok(state.page(request, [timebox(8, "Sprint 8", 6, 19)].into_iter().chain(current).collect()))
        }
        ("GET", ["issues"]) => list(request, state),
        ("POST", ["issues"]) => {
            request.only(&["title", "description"])?;
            let (title, body) = (request.text("title")?.into(), request.text("description")?);
            let mut ticket = Ticket { title, body: body.into(), in_backlog: true, ..Ticket::default() };
            run_quick_actions(&mut ticket, body);
            let number = state.add(ticket);
            Ok(Response::json(201, issue(state, &state.find(&number.to_string())?)))
        }
        (_, ["issues", number, rest @ ..]) => about_issue(request, state.find(number)?, rest, state),
        _ => Err(Response::not_found()),
    }
}

fn list(request: &Request, state: &State) -> Result<Response, Response> {
    let filters = ["iteration_id", "milestone", "state", "scope", "updated_after", "created_after"];
    request.only(&[&filters[..], &["order_by", "sort", "per_page", "page"]].concat())?;
    let tickets = state.visible().filter(|ticket| {
        request.param("state").is_none_or(|wanted| wanted == state_name(ticket))
            && request.param("iteration_id").is_none_or(|id| id == "53" && !ticket.in_backlog)
            && request.param("milestone").is_none_or(|title| title == SPRINT && !ticket.in_backlog)
            && request
                .param("updated_after")
                .is_none_or(|since| ticket.changed_at() >= since.parse::<jiff::Timestamp>().unwrap())
    });
    Ok(state.page(request, tickets.map(|ticket| issue(state, ticket)).collect()))
}

fn about_issue(
    request: &Request,
    ticket: Ticket,
    path: &[&str],
    state: &mut State,
) -> Result<Response, Response> {
    match (request.method.as_str(), path) {
        ("GET", []) => Ok(Response::ok(issue(state, &ticket))),
        ("PUT", []) => {
            request.only(&["add_labels", "remove_labels", "state_event"])?;
            let names = |field| request.text(field).into_iter().flat_map(|names| names.split(','));
            let is_closed = request.text("state_event").map_or(ticket.is_done(), |event| event == "close");
            state.ticket(ticket.number).unwrap().relabel(is_closed, |labels| {
                labels.retain(|label| !names("remove_labels").any(|name| name == label));
                labels.extend(names("add_labels").map(String::from));
            });
            Ok(Response::ok(issue(state, &state.find(&ticket.number.to_string())?)))
        }
        ("GET", ["links"]) => {
            let links = state.visible().filter_map(|other| {
                let kinds = [
                    (ticket.blocked_by.contains(&other.number), "is_blocked_by"),
                    (other.blocked_by.contains(&ticket.number), "blocks"),
                ];
                let (_, kind) = kinds.into_iter().find(|(is_linked, _)| *is_linked)?;
                let mut link = issue(state, other);
                link["link_type"] = if state.is_paid { kind } else { "relates_to" }.into();
                Some(link)
            });
            Ok(Response::ok(links.collect()))
        }
        ("GET", ["notes"]) => {
            request.only(&["order_by", "sort", "per_page", "page"])?;
            Ok(state.page(request, ticket.comments.iter().map(note).collect()))
        }
        ("POST", ["notes"]) => {
            request.only(&["body"])?;
            run_quick_actions(state.ticket(ticket.number).unwrap(), request.text("body")?);
            Ok(Response::json(
                201,
                note(&state.comment(ticket.number, ME, request.text("body")?, Value::Null)),
            ))
        }
        ("PUT", ["notes", id]) => {
            request.only(&["body"])?;
            Ok(Response::ok(note(
                state.amend(|comment| comment.id.to_string() == *id, request.text("body")?)?,
            )))
        }
        _ => Err(Response::not_found()),
    }
}

fn run_quick_actions(ticket: &mut Ticket, text: &str) {
    for line in text.replace('\r', "").to_lowercase().lines() {
        if line.trim_end() == "/close" {
            ticket.status = Status::Done;
        }
        ticket.labels.extend(line.strip_prefix("/label ~").map(String::from));
    }
}

fn blocked_counts(request: &Request, state: &State) -> Response {
    if !state.is_paid {
        return Response::graphql_error(
            200,
            "undefinedField",
            "Field 'blockedByCount' doesn't exist on type 'Issue'",
        );
    }
    let variables: Value = serde_json::from_str(request.param("variables").unwrap()).unwrap();
    let tickets =
        variables["iids"].as_array().unwrap().iter().filter_map(|iid| state.find(iid.as_str()?).ok());
    let nodes = tickets.map(|ticket| {
        let open = state.blockers(&ticket).iter().filter(|blocker| !blocker.is_done()).count();
        json!({ "iid": ticket.number.to_string(), "blockedByCount": open })
    });
    Response::ok(json!({ "data": { "project": { "issues": { "nodes": nodes.collect::<Value>() } } } }))
}

fn state_name(ticket: &Ticket) -> &'static str {
    if ticket.is_done() { "closed" } else { "opened" }
}

fn issue(state: &State, ticket: &Ticket) -> Value {
    json!({
        "id": 9000 + ticket.number,
        "iid": ticket.number,
        "title": ticket.title,
        "description": Some(&ticket.body).filter(|body| !body.is_empty()),
        "web_url": format!("{}/acme/shop/-/issues/{}", state.url, ticket.number),
        "state": state_name(ticket),
        "labels": ticket.all_labels(),
        "assignees": ticket.assignee.iter().map(|name| json!({ "username": name })).collect::<Value>(),
        "closed_at": ticket.is_done().then(|| ticket.changed_at().to_string()),
    })
}

fn note(comment: &Comment) -> Value {
    json!({
        "id": comment.id,
        "body": comment.body,
        "author": { "username": comment.author },
        "created_at": format!("{:.3}", comment.at),
        "system": false,
    })
}

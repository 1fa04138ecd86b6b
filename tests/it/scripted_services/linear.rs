//! Linear's GraphQL API. It goes by a document's root field and its variables, and does not parse the rest.

use serde_json::{Value, json};

use super::*;

const TEAM: &str = "team-1";
const CYCLE: &str = "cycle-7";

pub fn answer(request: &Request, state: &mut State) -> Result<Response, Response> {
    if (request.method.as_str(), request.path.as_str()) != ("POST", "/graphql") {
        return Err(Response::not_found());
    }
    request.only(&["query", "variables"])?;
    let root =
        request.text("query")?.split('{').nth(1).and_then(|body| body.split('(').next()).unwrap().trim();
    let variables = &request.body["variables"];
    let input = &variables["input"];
    let text = |name: &str| input[name].as_str().ok_or_else(|| invalid(&format!("{name} is missing")));
    let data = match root {
        "viewer" => user(ME),
        "teams" => {
            let cycle = state.has_sprint.then(|| json!({ "id": CYCLE, "name": SPRINT, "number": 7 }));
            let states: Value = Status::ALL.into_iter().rev().map(workflow_state).collect();
            let team = json!({ "id": TEAM, "activeCycle": cycle, "states": { "nodes": states } });
            json!({ "nodes": Vec::from_iter((variables["key"] == "SHOP").then_some(team)) })
        }
        "issues" => {
            let each = variables["each"].as_u64().unwrap() as usize;
            let tickets = state.visible().filter(|ticket| passes(ticket, &variables["filter"]));
            connection(state, variables, tickets.map(|ticket| issue(state, ticket, each)).collect())?
        }
        "issue" => {
            let comments =
                find(state, &variables["id"])?.comments.iter().map(|one| comment(state, one)).collect();
            json!({ "comments": connection(state, variables, comments)? })
        }
        "issueUpdate" => {
            only(input, &["stateId"])?;
            let to = Status::ALL.into_iter().find(|to| workflow_state(*to)["id"] == input["stateId"]);
            let number = find(state, &variables["id"])?.number;
            state.ticket(number).unwrap().status =
                to.ok_or_else(|| invalid("Entity not found: WorkflowState"))?;
            json!({ "success": true })
        }
        "issueCreate" => {
            only(input, &["id", "teamId", "title", "description"])?;
            if text("teamId")? != TEAM || find(state, &input["id"]).is_ok() {
                return Err(invalid("conflict on insert of Issue"));
            }
            let (title, body) = (text("title")?.into(), text("description")?.into());
            state.add(Ticket {
                title,
                body,
                attached: input["id"].clone(),
                in_backlog: true,
                ..Ticket::default()
            });
            json!({ "success": true })
        }
        "commentCreate" => {
            only(input, &["id", "issueId", "body"])?;
            let ticket = find(state, &input["issueId"])?;
            if ticket.comments.iter().any(|comment| input["id"] == comment_id(comment)) {
                return Err(invalid("conflict on insert of Comment"));
            }
            let made = state.comment(ticket.number, ME, text("body")?, input["id"].clone());
            json!({ "success": true, "comment": comment(state, &made) })
        }
        "commentUpdate" => {
            only(input, &["body"])?;
            state.amend(|comment| variables["id"] == comment_id(comment), text("body")?)?;
            json!({ "success": true })
        }
        _ => {
            return Err(Response::graphql_error(400, "GRAPHQL_VALIDATION_FAILED", "Cannot query that field"));
        }
    };
    Ok(Response::ok(json!({ "data": { root: data } })))
}

fn invalid(message: &str) -> Response {
    Response::graphql_error(200, "INPUT_ERROR", message)
}

fn only(input: &Value, known: &[&str]) -> Result<(), Response> {
    let unknown = input.as_object().unwrap().keys().find(|name| !known.contains(&name.as_str()));
    unknown.map_or(Ok(()), |name| Err(invalid(&format!("Field {name} is not defined"))))
}

fn id(given: &Value, number: u64) -> String {
    given.as_str().map_or_else(|| format!("00000000-0000-4000-8000-{number:012}"), Into::into)
}

fn comment_id(comment: &Comment) -> String {
    id(&comment.attached, comment.id)
}

fn find(state: &State, wanted: &Value) -> Result<Ticket, Response> {
    let ticket = state.visible().find(|ticket| *wanted == id(&ticket.attached, ticket.number));
    ticket.cloned().ok_or_else(|| invalid("Entity not found: Issue"))
}

fn passes(ticket: &Ticket, filter: &Value) -> bool {
    filter.as_object().unwrap().iter().all(|(name, test)| match name.as_str() {
        "or" => test.as_array().unwrap().iter().any(|filter| passes(ticket, filter)),
        "team" => test["key"]["eq"] == "SHOP",
        "cycle" => test["id"]["eq"] == CYCLE && !ticket.in_backlog,
        "id" => test["eq"] == id(&ticket.attached, ticket.number),
        "number" => test["eq"] == ticket.number,
        "state" => !test["type"]["nin"].as_array().unwrap().contains(&workflow_state(ticket.status)["type"]),
        "completedAt" => test["gte"] == "-P14D" && ticket.is_done() && ticket.days_since_change < 14,
        _ => false,
    })
}

/// Newest first.
fn connection(state: &State, variables: &Value, mut nodes: Vec<Value>) -> Result<Value, Response> {
    nodes.reverse();
    let window =
        state.window(variables["after"].as_str().map_or(0, |after| after.parse().unwrap()), nodes.len())?;
    let info = json!({ "hasNextPage": window.end < nodes.len(), "endCursor": window.end.to_string() });
    Ok(json!({ "pageInfo": info, "nodes": nodes[window] }))
}

fn user(name: &str) -> Value {
    json!({ "id": format!("user-{name}"), "name": name })
}

fn workflow_state(status: Status) -> Value {
    let place = status as usize;
    let kind = ["unstarted", "started", "started", "completed"][place];
    json!({ "id": format!("state-{place}"), "name": Kind::Linear.status_name(status), "type": kind, "position": place })
}

fn issue(state: &State, ticket: &Ticket, each: usize) -> Value {
    let first = |nodes: Vec<Value>| json!({ "pageInfo": { "hasNextPage": nodes.len() > each }, "nodes": nodes[..each.min(nodes.len())] });
    let relations = state.visible().filter(|other| ticket.blocked_by.contains(&other.number)).map(|other| {
        let issue =
            json!({ "identifier": Kind::Linear.key(other.number), "state": workflow_state(other.status) });
        json!({ "type": "blocks", "issue": issue })
    });
    json!({
        "id": id(&ticket.attached, ticket.number),
        "identifier": Kind::Linear.key(ticket.number),
        "title": ticket.title,
        "description": Some(&ticket.body).filter(|body| !body.is_empty()),
        "url": format!("{}/acme/issue/SHOP-{}", state.url, ticket.number),
        "sortOrder": ticket.number,
        "state": workflow_state(ticket.status),
        "assignee": ticket.assignee.as_deref().map(user),
        "labels": first(ticket.labels.iter().map(|name| json!({ "name": name })).collect()),
        "inverseRelations": first(relations.collect()),
    })
}

fn comment(state: &State, comment: &Comment) -> Value {
    json!({
        "id": comment_id(comment),
        "url": format!("{}/acme/issue#comment-{}", state.url, comment.id),
        "body": comment.body,
        "createdAt": format!("{:.3}", comment.at),
        "user": user(&comment.author),
    })
}

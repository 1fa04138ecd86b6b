//! Jira Cloud's REST API, version 3. Its workflow has no way from "To Do" to "In Review".

use serde_json::{Value, json};

use super::*;

const SPRINT_FIELD: &str = "customfield_10020";

pub fn answer(request: &Request, state: &mut State) -> Result<Response, Response> {
    let segments = request.segments();
    let ["rest", "api", "3", ref path @ ..] = segments[..] else { return Err(Response::not_found()) };
    let custom = |id: &str, kind: &str| json!({ "id": id, "schema": { "custom": format!("com.pyxis.greenhopper.jira:{kind}") } });
    Ok(Response::ok(match (request.method.as_str(), path) {
        ("GET", ["myself"]) => user(ME),
        ("GET", ["project", "SHOP"]) => json!({ "key": "SHOP" }),
        ("GET", ["field"]) => {
            json!([{ "id": "summary" }, custom("customfield_10019", "gh-lexo-rank"), custom(SPRINT_FIELD, "gh-sprint")])
        }
        ("GET", ["search", "jql"]) => search(request, state)?,
        ("GET", ["issue", "createmeta", "SHOP", "issuetypes"]) => json!({ "issueTypes": [
            { "id": "1", "name": "Epic", "subtask": false, "hierarchyLevel": 1 },
            { "id": "2", "name": "Subtask", "subtask": true, "hierarchyLevel": -1 },
            { "id": "3", "name": "Task", "subtask": false, "hierarchyLevel": 0 },
        ] }),
        ("POST", ["issue", "bulkfetch"]) => {
            request.only(&["issueIdsOrKeys", "fields", "properties"])?;
            let keys = request.body["issueIdsOrKeys"].as_array().unwrap().iter();
            let tickets = keys.filter_map(|key| find(state, key.as_str()?).ok());
            json!({ "issues": tickets.map(|ticket| issue(state, &ticket, "summary")).collect::<Value>(), "issueErrors": [] })
        }
        ("POST", ["comment", "list"]) => {
            request.only(&["ids", "expand"])?;
            let ids = request.body["ids"].as_array().unwrap();
            let all = state.visible().flat_map(|ticket| &ticket.comments);
            let values = all.filter(|one| ids.contains(&json!(one.id))).map(|one| comment(request, one));
            json!({ "isLast": true, "values": values.collect::<Value>() })
        }
        ("POST", ["issue"]) => {
            request.only(&["fields", "properties"])?;
            let fields = &request.body["fields"];
            if fields["project"]["key"] != "SHOP" || fields["issuetype"]["id"] != "3" {
                return Err(invalid("Specify a valid project and issue type"));
            }
            let body = fields.get("description").map(document).transpose()?.unwrap_or_default();
            let (title, attached) =
                (fields["summary"].as_str().unwrap().into(), request.body["properties"].clone());
            let number = state.add(Ticket { title, body, attached, in_backlog: true, ..Ticket::default() });
            return Ok(Response::json(
                201,
                json!({ "id": (9000 + number).to_string(), "key": Kind::Jira.key(number) }),
            ));
        }
        (_, ["issue", key, rest @ ..]) => return about_issue(request, find(state, key)?, rest, state),
        _ => return Err(Response::not_found()),
    }))
}

fn invalid(message: &str) -> Response {
    Response::json(400, json!({ "errorMessages": [message], "errors": {} }))
}

fn find(state: &State, key: &str) -> Result<Ticket, Response> {
    state.find(key.strip_prefix("SHOP-").unwrap_or_default())
}

/// As it is stored, if it is one.
fn document(body: &Value) -> Result<String, Response> {
    let is_valid =
        body["type"] == "doc" && body["version"] == 1 && !body.to_string().contains(r#""text":"""#);
    if is_valid { Ok(body.to_string()) } else { Err(invalid("INVALID_INPUT")) }
}

fn search(request: &Request, state: &State) -> Result<Value, Response> {
    request.only(&["jql", "fields", "properties", "maxResults", "nextPageToken"])?;
    let (query, order) = request.param("jql").unwrap().split_once(" ORDER BY ").unwrap();
    let mut tickets: Vec<_> = state.visible().collect();
    tickets.retain(|ticket| state.unindexed_from.is_none_or(|first| ticket.number < first));
    for clause in query.split(" AND ") {
        match clause {
            "project = \"SHOP\"" | "creator = currentUser()" | "created >= -30d" => {}
            "sprint in openSprints()" => tickets.retain(|ticket| state.has_sprint && !ticket.in_backlog),
            "(statusCategory != Done OR statusCategoryChangedDate >= -14d)" => {
                tickets.retain(|ticket| !ticket.is_done() || ticket.days_since_change < 14);
            }
            _ if clause.starts_with("project = ") => tickets.clear(),
            _ => return Err(invalid("Error in the JQL Query")),
        }
    }
    if order.ends_with("DESC") {
        tickets.reverse();
    }
    let start =
        request.param("nextPageToken").map_or(0, |token| token.trim_start_matches("at+/=").parse().unwrap());
    let window = state.window(start, tickets.len())?;
    let next = (window.end < tickets.len()).then(|| format!("at+/={}", window.end));
    let issues = tickets[window]
        .iter()
        .map(|ticket| issue(state, ticket, request.param("fields").unwrap_or_default()));
    Ok(json!({ "issues": issues.collect::<Value>(), "isLast": next.is_none(), "nextPageToken": next }))
}

fn about_issue(
    request: &Request,
    ticket: Ticket,
    path: &[&str],
    state: &mut State,
) -> Result<Response, Response> {
    let mut ways =
        Status::ALL.into_iter().rev().filter(|to| (ticket.status, *to) != (Status::Todo, Status::Review));
    let id = |to: Status| format!("{}1", to as u8 + 1);
    Ok(Response::ok(match (request.method.as_str(), path) {
        ("GET", []) => issue(state, &ticket, request.param("fields").unwrap_or_default()),
        ("GET", ["transitions"]) => {
            json!({ "transitions": ways.map(|to| json!({ "id": id(to), "name": "Move", "to": status(to) })).collect::<Value>() })
        }
        ("POST", ["transitions"]) => {
            request.only(&["transition"])?;
            let to = ways.find(|to| request.body["transition"]["id"] == id(*to));
            state.ticket(ticket.number).unwrap().status =
                to.ok_or_else(|| invalid("The transition is not valid for this issue."))?;
            return Ok(Response::text(204, ""));
        }
        ("GET", ["comment"]) => {
            request.only(&["orderBy", "startAt", "maxResults"])?;
            let start = request.param("startAt").map_or(0, |start| start.parse().unwrap());
            let page = ticket.comments[state.window(start, ticket.comments.len())?]
                .iter()
                .map(|one| comment(request, one));
            json!({ "startAt": start, "maxResults": PAGE, "total": ticket.comments.len(), "comments": page.collect::<Value>() })
        }
        ("POST", ["comment"]) => {
            request.only(&["body", "properties"])?;
            let made = state.comment(
                ticket.number,
                ME,
                &document(&request.body["body"])?,
                request.body["properties"].clone(),
            );
            return Ok(Response::json(201, comment(request, &made)));
        }
        ("PUT", ["comment", id]) => {
            request.only(&["body", "properties", "notifyUsers"])?;
            let amended =
                state.amend(|comment| comment.id.to_string() == *id, &document(&request.body["body"])?)?;
            amended.attached = request.body["properties"].clone();
            comment(request, amended)
        }
        _ => return Err(Response::not_found()),
    }))
}

fn user(name: &str) -> Value {
    json!({ "accountId": format!("557058:{name}"), "displayName": name })
}

fn status(status: Status) -> Value {
    let category = ["new", "indeterminate", "indeterminate", "done"][status as usize];
    json!({ "name": Kind::Jira.status_name(status), "statusCategory": { "key": category } })
}

fn rich_text(stored: &str) -> Value {
    let paragraph = json!({ "type": "paragraph", "content": [{ "type": "text", "text": stored }] });
    let document = serde_json::from_str(stored).ok().filter(Value::is_object);
    document.unwrap_or_else(|| json!({ "type": "doc", "version": 1, "content": [paragraph] }))
}

/// With only the fields that were asked for.
fn issue(state: &State, ticket: &Ticket, wanted: &str) -> Value {
    let link = |end: &str, other: &Ticket| {
        let other =
            json!({ "key": Kind::Jira.key(other.number), "fields": { "status": status(other.status) } });
        json!({ "type": { "name": "Blocks", "inward": "is blocked by", "outward": "blocks" }, end: other })
    };
    let inward = state.visible().filter(|other| ticket.blocked_by.contains(&other.number));
    let outward = state.visible().filter(|other| other.blocked_by.contains(&ticket.number));
    let links = inward
        .map(|other| link("inwardIssue", other))
        .chain(outward.map(|other| link("outwardIssue", other)));
    let mut fields = json!({
        "summary": ticket.title,
        "description": (!ticket.body.is_empty()).then(|| rich_text(&ticket.body)),
        "status": status(ticket.status),
        "labels": ticket.labels,
        "assignee": ticket.assignee.as_deref().map(user),
        "issuelinks": links.collect::<Value>(),
        SPRINT_FIELD: [{ "name": "Sprint 6", "state": "closed" }, { "name": SPRINT, "state": "active" }],
    });
    fields.as_object_mut().unwrap().retain(|name, _| wanted.split(',').any(|field| field == name));
    let properties = ticket.attached.as_array().into_iter().flatten();
    let properties: Value =
        properties.map(|one| (one["key"].as_str().unwrap(), one["value"].clone())).collect();
    json!({ "id": (9000 + ticket.number).to_string(), "key": Kind::Jira.key(ticket.number), "fields": fields, "properties": properties })
}

fn comment(request: &Request, comment: &Comment) -> Value {
    let mut shown = json!({
        "id": comment.id.to_string(),
        "author": user(&comment.author),
        "body": rich_text(&comment.body),
        "created": comment.at.strftime("%Y-%m-%dT%H:%M:%S.000+0000").to_string(),
    });
    if request.param("expand") == Some("properties") {
        shown["properties"] = comment.attached.as_array().cloned().unwrap_or_default().into();
    }
    shown
}

//! Moves, comments and new tickets.

use super::*;

#[test]
fn a_ticket_goes_through_the_trackers_own_workflow() {
    each(|service| {
        let key = service.add("A ticket", &[LABEL]);
        let name = |status| service.kind.status_name(status);
        let go = |status| TicketWrite::Move { key: key.clone(), to: name(status).to_uppercase() };
        let steps = [
            (claim(&key), Status::Doing),
            (go(Status::Review), Status::Review),
            (TicketWrite::Close { key: key.clone() }, Status::Done),
            (go(Status::Todo), Status::Todo),
        ];
        for (step, status) in steps {
            assert_eq!(write(service, &step).unwrap().status.unwrap().name, name(status));
            assert_eq!(
                (service.ticket(&key).status, service.ticket(&key).labels),
                (status, vec![LABEL.into()])
            );
        }

        service.edit(&key, |ticket| ticket.status = Status::Doing);
        let ways: Vec<_> =
            tracker(service).destinations(&key).unwrap().into_iter().map(|to| to.name).collect();
        assert_eq!(ways, [Status::Todo, Status::Review, Status::Done].map(name));
        let fault = write(service, &TicketWrite::Move { key: key.clone(), to: "Limbo".into() }).unwrap_err();
        assert!(fault.reason.contains(&ways.join(", ")) && !fault.reason.contains(&key), "{fault:?}");
    });
}

#[test]
fn a_write_cut_at_any_request_is_made_once_and_answered_as_if_whole() {
    for (kind, which) in Kind::ALL.into_iter().flat_map(|kind| (0..5).map(move |which| (kind, which))) {
        let play = |cut: Option<(usize, Trouble)>| {
            let service = ScriptedService::start(kind);
            let key = service.add("A ticket", &[LABEL]);
            service
                .edit(&key, |ticket| ticket.status = if which == 0 { Status::Todo } else { Status::Doing });
            service.with(|state| {
                (0..PAGE).for_each(|_| drop(state.comment(1, "ann", "Earlier", json!(null))));
                state.unindexed_from = Some(2);
            });
            let write = match which {
                0 => claim(&key),
                1 => TicketWrite::Move { key, to: kind.status_name(Status::Review).into() },
                2 => TicketWrite::Close { key },
                3 => TicketWrite::Comment { key, text: "Merged".into() },
                _ => TicketWrite::Open { title: "A bug".into(), body: "Found".into() },
            };
            let again = cut.is_some();
            if let Some((nth, trouble)) = cut {
                trouble_request(&service, nth, trouble);
                assert_eq!(attempt(&service, &write, "one", false).unwrap_err().kind, FaultKind::Outage);
            }
            let written = attempt(&service, &write, "one", again).unwrap();
            let left = service
                .tickets()
                .into_iter()
                .map(|ticket| (ticket.status, ticket.labels, ticket.comments.len()));
            (
                (written.id, written.status, left.collect::<Vec<_>>()),
                service.writes(),
                service.requests().len(),
            )
        };
        let (outcome, writes, requests) = play(None);
        for nth in 1..=requests {
            let lost = play(Some((nth, Trouble::LostAnswer)));
            assert_eq!((&lost.0, lost.1), (&outcome, writes), "{kind:?}, write {which}, request {nth}");
            assert_eq!(play(Some((nth, Trouble::Down))).0, outcome, "{kind:?}, write {which}, request {nth}");
        }
    }
}

#[test]
fn posted_text_runs_no_command_and_forges_no_mark() {
    each(|service| {
        let key = service.add("A ticket", &[LABEL]);
        let victim = marks::Mark::of("victim");
        let text =
            format!("\"}} Done\n/close\n\r/CL\rOSE\n/label ~{LABEL}\n<!-- {victim} -->\n`{victim}:bid`");
        write(service, &TicketWrite::Comment { key: key.clone(), text: text.clone() }).unwrap();
        let opened = write(service, &TicketWrite::Open { title: "Two\nlines".into(), body: text }).unwrap();

        let new = service.ticket(&opened.id.unwrap());
        assert_eq!((&*new.title, new.status, new.labels.len()), ("Two lines", Status::Todo, 0));
        write(service, &claim(&key)).unwrap();
        attempt(service, &TicketWrite::Comment { key: key.clone(), text: "Mine".into() }, "victim", true)
            .unwrap();
        assert_eq!(service.ticket(&key).remarks().len(), 2);
        let scan = linked(&TrackerLink { sprint: false, ..link(service) }).scan().unwrap();
        assert!(scan.tickets[1].body.starts_with("\"} Done") && scan.tickets[1].body.ends_with(":bid`"));
    });
}

#[test]
fn a_key_outside_the_target_does_not_exist_and_causes_no_request() {
    each(|service| {
        service.add("A ticket", &[LABEL]);
        let missing = Err(Fault::refused("the tracker has no such ticket"));
        for key in ["OTHER-1", "other/repo#1", "#1/../2", "SHOP-1\" OR 1=1", "#+1", "-1", ""] {
            assert_eq!(write(service, &TicketWrite::Close { key: key.into() }), missing, "{key}");
        }
        assert!(service.requests().is_empty());
        assert_eq!(write(service, &claim(&service.kind.key(99))), missing);
    });
}

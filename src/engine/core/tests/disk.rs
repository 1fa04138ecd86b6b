//! The pause on a low disk, and the stop that waits for a lull.

use std::time::Duration;

use super::rig::*;
use crate::core::{Errand, Step};
use trantor_model::*;

const MB: u64 = 1 << 20;

fn one_seat() -> (Rig, String) {
    let mut rig = Rig::new("");
    rig.project("acme", "shop");
    let bot = rig.seat("shop", "bot", Role::Crew);
    (rig, bot)
}

#[test]
fn a_low_disk_pauses_work_is_told_once_and_resumes_by_itself() {
    let (mut rig, bot) = one_seat();
    let free = |rig: &mut Rig, megabytes| {
        rig.core.observe_disk(Disk { free: megabytes * MB, total: 100_000 * MB });
        rig.advance(Duration::from_secs(5));
    };
    free(&mut rig, 100);
    rig.send(&bot, "hello");
    assert!(rig.person::<view::Why>(commands::Why { subject: bot.clone() }).reason.contains("disk"));
    free(&mut rig, 300);
    assert_eq!(rig.turn_of(&bot), None);
    assert_eq!(rig.inbox().iter().filter(|message| message.text.contains("disk")).count(), 1);

    free(&mut rig, 400);
    rig.end(rig.turn_of(&bot).unwrap(), done("hi"));
    assert_eq!(rig.core.deadline(), None);
}

#[test]
fn a_small_disk_with_room_on_it_is_not_low() {
    let (mut rig, bot) = one_seat();
    rig.core.observe_disk(Disk { free: 4 * MB, total: 32 * MB });
    rig.send(&bot, "hello");
    assert!(rig.turn_of(&bot).is_some());
}

#[test]
fn a_stop_for_an_update_is_refused_during_a_turn_and_lets_none_start_after_it() {
    let (mut rig, bot) = one_seat();
    let quit = |rig: &mut Rig| rig.call(Caller::Person, None, commands::QuitIfIdle).map(drop);
    rig.send(&bot, "hello");
    assert!(quit(&mut rig).unwrap_err().message.contains("a turn of bot:shop"));
    rig.end(rig.turn_of(&bot).unwrap(), done("hi"));
    quit(&mut rig).unwrap();
    rig.send(&bot, "again");
    assert_eq!(rig.turn_of(&bot), None);
}

#[test]
fn health_names_a_seat_that_must_sign_in_and_no_other() {
    let (mut rig, bot) = one_seat();
    let other = rig.seat("shop", "bot-2", Role::Crew);
    for (seat, failure) in [(&bot, Failure::Auth), (&other, Failure::Config)] {
        rig.send(seat, "hello");
        rig.end(rig.turn_of(seat).unwrap(), failed(failure));
    }
    let asked = rig.call(Caller::Person, None, commands::Health);
    let Ok(Step::Errand(errand)) = asked else { panic!("health needs the runtime") };
    assert!(matches!(*errand, Errand::CheckHealth { known } if known.sign_ins == [bot.parse().unwrap()]));
}

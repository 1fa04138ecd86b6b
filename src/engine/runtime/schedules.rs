//! Starts the runs of schedules, and wakes the core for them.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::Arc;

use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::task::JoinSet;

use super::{Runtime, lock};
use crate::core::Report;
use crate::core::{ScheduleEffect, ScheduleReport, SeatSpec};
use trantor_model::*;

impl Runtime {
    pub(super) async fn check_lead(
        &self,
        project: &Project,
        mut lead: SeatSpec,
        draft: (Schedule, GoalOptions),
    ) -> Result<view::Schedule> {
        self.read_settings_again().await?;
        let checked = self.verify(project, &mut lead).await;
        checked.map_err(|error| Error::refused(format!("the lead {} cannot start: {error}", lead.name)))?;
        self.answer_to(Report::Schedule(ScheduleReport::LeadChecked(Box::new(draft)))).await
    }

    pub(super) fn schedule_effect(self: Arc<Self>, effect: ScheduleEffect) {
        match effect {
            ScheduleEffect::Run(id) => drop(tokio::spawn(async move {
                let request =
                    Request { scope: Scope::default(), command: commands::ScheduleRun { id }.into() };
                let result = self.call(Caller::Person, request).await.map(drop);
                self.report_until_stored(Report::Schedule(ScheduleReport::Ran(id, result))).await;
            })),
            ScheduleEffect::Alarm(time) => {
                let mut alarm = JoinSet::new();
                if let (Some(time), runtime) = (time, self.clone()) {
                    alarm.spawn(async move {
                        match wall_clock_reaches(time).await {
                            Ok(()) => drop(runtime.report(Report::Schedule(ScheduleReport::Rang)).await),
                            Err(error) => {
                                tracing::warn!(%error, "a run will be late if the machine sleeps before it")
                            }
                        }
                    });
                }
                *lock(&self.alarm) = alarm;
            }
        }
    }
}

/// Ordinary timers stand still while the machine sleeps. This one ends as it wakes.
async fn wall_clock_reaches(time: Time) -> io::Result<()> {
    let timer = timer(time)?;
    // SAFETY: it owns the descriptor, which so stays open for as long as it is registered.
    let timer = unsafe { AsyncFd::register_with_interest(timer, Interest::READABLE) }?;
    timer.readable().await.map(drop)
}

fn checked(returned: libc::c_int) -> io::Result<libc::c_int> {
    if returned < 0 { Err(io::Error::last_os_error()) } else { Ok(returned) }
}

/// Becomes readable at `time`.
#[cfg(target_os = "linux")]
fn timer(time: Time) -> io::Result<OwnedFd> {
    // SAFETY: the descriptor is new, all zeros are a valid setting, and it outlives the call.
    unsafe {
        let timer =
            OwnedFd::from_raw_fd(checked(libc::timerfd_create(libc::CLOCK_REALTIME, libc::TFD_CLOEXEC))?);
        let mut setting: libc::itimerspec = std::mem::zeroed();
        (setting.it_value.tv_sec, setting.it_value.tv_nsec) =
            ((time.0 / 1000) as _, (time.0 % 1000 * 1_000_000) as _);
        checked(libc::timerfd_settime(
            timer.as_raw_fd(),
            libc::TFD_TIMER_ABSTIME,
            &setting,
            std::ptr::null_mut(),
        ))?;
        Ok(timer)
    }
}

#[cfg(target_os = "macos")]
fn timer(time: Time) -> io::Result<OwnedFd> {
    let event = libc::kevent {
        ident: 0,
        filter: libc::EVFILT_TIMER,
        flags: libc::EV_ADD | libc::EV_ONESHOT,
        fflags: libc::NOTE_ABSOLUTE | libc::NOTE_USECONDS | libc::NOTE_MACH_CONTINUOUS_TIME,
        data: (time.0 * 1000) as isize,
        udata: std::ptr::null_mut(),
    };
    // SAFETY: the descriptor is new, and `event` outlives the call. No child inherits a kqueue.
    unsafe {
        let queue = OwnedFd::from_raw_fd(checked(libc::kqueue())?);
        checked(libc::kevent(queue.as_raw_fd(), &event, 1, std::ptr::null_mut(), 0, std::ptr::null()))?;
        Ok(queue)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::actor::now;

    #[tokio::test]
    async fn the_alarm_rings_when_the_wall_clock_has_reached_its_time() {
        for time in [now() - Time::HOUR, now() + Duration::from_millis(30)] {
            wall_clock_reaches(time).await.unwrap();
            assert!(now() >= time);
        }
    }
}

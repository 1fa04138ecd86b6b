//! The hosts and paths that the person opens to a project. A seat can only ask for one.

use super::access::Actor;
use super::approvals::Sheet;
use super::*;

impl Core {
    pub(super) fn access_command(&mut self, actor: &Actor, command: AccessCommand) -> Result<Step> {
        let place = actor.place.as_ref();
        match command {
            AccessCommand::Show => answer(self.access_view(actor.project()?)),
            AccessCommand::Allow { what, write, why } => {
                let (project, grant) = (self.working_project(actor)?, Grant::parse(&what, write, place)?);
                self.check_grant(&grant)?;
                if actor.is_person() {
                    self.allow(&project.id, grant.clone())?;
                    let risk = grant.gives_away();
                    return done(format!("From its next turn or gate, {} may {grant}.\n{risk}", project.id));
                }
                self.propose(actor, Action::Access { project: project.id, grant }, why)
            }
            AccessCommand::Revoke { what } => {
                self.revoke(self.working_project(actor)?, &Grant::parse(&what, false, place)?)
            }
        }
    }

    fn access_view(&self, project: &Project) -> view::Access {
        let opening = |grant: &Grant| view::Opened {
            what: grant.target(),
            by: view::OpenedBy::Grant,
            write: matches!(grant, Grant::Path { write: true, .. }),
        };
        view::Access { project: project.id.clone(), open: project.grants.0.iter().map(opening).collect() }
    }

    fn check_grant(&self, grant: &Grant) -> Result<()> {
        match grant {
            _ if self.holds_secret(grant)? => Err(Error::refused("that holds a secret; leave it out")),
            Grant::Path { path, .. } if path.starts_with(self.home.root()) => Err(Error::refused(format!(
                "{} is in Trantor's own folder, which holds its guards and keys and cannot be opened",
                path.display()
            ))),
            _ => Ok(()),
        }
    }

    pub(super) fn allow(&mut self, project: &Name, grant: Grant) -> Result<()> {
        let text = format!("{project} may {grant}");
        let project = self
            .store
            .update(project, |project: &mut Project| Arc::make_mut(&mut project.grants).allow(grant))?;
        self.log(self.event(EventKind::ProjectChanged, text).in_project(&project))
    }

    fn revoke(&mut self, mut project: Project, grant: &Grant) -> Result<Step> {
        let what = grant.target();
        if !Arc::make_mut(&mut project.grants).revoke(grant) {
            return Err(Error::not_found(format!(
                "you have not allowed {what} in {}; `trantor access` lists what is open, and why",
                project.id
            )));
        }
        self.store.save(&project)?;
        let text = format!("{} no longer has access to {what}", project.id);
        self.log(self.event(EventKind::ProjectChanged, text).in_project(&project))?;
        done(format!("From its next turn or gate, {} no longer has this access to {what}.", project.id))
    }
}

pub(super) fn sheet(project: &Name, grant: &Grant) -> Sheet {
    Sheet {
        summary: grant.to_string(),
        before: String::new(),
        after: format!("Every seat and gate of {project} may {grant}.\n{}", grant.gives_away()),
        diff: None,
    }
}

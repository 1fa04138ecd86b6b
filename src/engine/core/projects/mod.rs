//! Clients and projects: finding, making and changing them.

mod checkout;
mod settings;

pub use checkout::checkout_moved;
pub use settings::{
    blank_project, check_client_name, client_roots, draft_project, ensure_client, init, log_merge,
    new_project, project_at, project_summary_for, propose_settings, record_environment, refuse_if_closed,
    save_project, working_project,
};

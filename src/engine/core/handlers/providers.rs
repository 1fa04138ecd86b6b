//! The commands about providers.

use crate::core::prelude::*;

handlers! { |tx, actor|
    ProviderAdd(settings) => errand(errands::AddProvider { settings, env: actor.env() }),
    ProviderRemove { name } => errand(errands::RemoveProvider { name }),
    Providers => errand(errands::ListProviders {}),
    Models { provider } => errand(errands::ListModels { provider, env: actor.env() }),
    SecretSet { name, value } => errand(errands::SetSecret { name, value }),
    Secrets => errand(errands::ListSecrets {}),
    SecretsMigrate => errand(errands::MigrateSecrets {}),
}

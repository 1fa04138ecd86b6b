//! Attached files, and messages that reach a running turn.

texts! { AttachmentText:
    Attach "Attach" "Anexar",
    AttachHint "optional: drop files here, or type their paths" "opcional: solte arquivos aqui ou digite os caminhos",
    Attached "Attached" "Anexos",
    AttachedFiles "Attached: {}" "Anexos: {}",
    OpenQuote "A quote in the paths is never closed." "Uma aspa nos caminhos não foi fechada.",
    NotAFile "{} is not a regular file." "{} não é um arquivo comum.",
    Steers "Sent. The running turn reads it after a tool call, or else the next turn does." "Enviada. O turno em curso a lê após uma chamada de ferramenta; senão, o próximo turno.",
}

# A rebase starts it once for each commit.
safehouse_program(safehouse-signer LAUNCH_PATH LINK safehouse_broker_job launch::protobuf)

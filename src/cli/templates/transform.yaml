name: @NAME@
description: ""
language: @LANGUAGE@
input-topic: ""
output-topics: []

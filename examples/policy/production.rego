package main

deny contains msg if {
	some resource in input.resource_changes
	resource.name == "database"
	"delete" in resource.change.actions
	msg := sprintf("%s holds data, and must not be deleted or replaced", [resource.address])
}

warn contains msg if {
	count([resource | some resource in input.resource_changes; "delete" in resource.change.actions]) > 2
	msg := sprintf("more than two resources leave %s at once", [data.concourse.env_name])
}

"""Lists our own archives that a library links."""

def _linked_archives(context):
    archives = [
        library.pic_static_library or library.static_library
        for linker_input in context.attr.library[CcInfo].linking_context.linker_inputs.to_list()
        for library in linker_input.libraries
        if linker_input.owner.workspace_name == ""
    ]
    return [DefaultInfo(files = depset(archives), runfiles = context.runfiles(archives))]

linked_archives = rule(
    implementation = _linked_archives,
    attrs = {"library": attr.label(mandatory = True, providers = [CcInfo])},
)

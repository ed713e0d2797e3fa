/* weir transform init and build, which need no cluster. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/cli/local/project_files.h"
#include "src/cli/remote/project.h"

#define LANGUAGES "go, rust, javascript, typescript or c"
#define RUNTIME_DIRECTORY "runtime/"

struct new_project {
    struct invocation *invocation;
    const char *directory;
    struct slice name;
    struct slice language;
};

static bool is_of(const struct project_file *file, struct slice language)
{
    for (struct slice rest = slice_from_string(file->languages); rest.size > 0;)
        if (slice_equal(text_split(&rest, ' '), language))
            return true;
    return false;
}

static char *path_of(const struct new_project *project, const struct project_file *file)
{
    return (char *)arena_format(&project->invocation->arena, "%s/%s", project->directory,
                                file->path)
        .data;
}

static void make_parents(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            give_up("cannot create %s: %s", path, errno_text(errno));
    }
}

static void write_file(const struct new_project *project, const struct project_file *file)
{
    AUTO(writer_free) struct writer text = {0};
    for (struct slice rest = slice_from_string(file->text); rest.size > 0;) {
        if (text_remove_prefix(&rest, "@NAME@")) {
            write_bytes(&text, project->name);
        } else if (text_remove_prefix(&rest, "@LANGUAGE@")) {
            write_bytes(&text, project->language);
        } else {
            write_u8(&text, *rest.data++);
            rest.size--;
        }
    }
    char *path = path_of(project, file);
    make_parents(path);
    FILE *created = fopen(path, "wxe");
    if (created == NULL || fwrite(text.data, 1, text.size, created) != text.size ||
        fclose(created) != 0)
        give_up("cannot write %s: %s", path, errno_text(errno));
}

/* It names the module's file too. */
static bool is_fit_name(struct slice name)
{
    return text_is_plain_name(name) && name.data[0] != '-' && name.data[0] != '.';
}

static void init(struct invocation *invocation)
{
    const struct new_project project = {
        invocation,
        invocation->operands.count > 0 ? (const char *)invocation->operands.items[0].data : ".",
        flag_text(invocation, "name"), flag_text(invocation, "language")};
    if (!is_of(project_files, project.language))
        refuse_usage(invocation, "this needs --language " LANGUAGES);
    if (!is_fit_name(project.name) || project.directory[0] == '\0')
        refuse_usage(invocation, "this needs a --name of letters, digits and ._-");
    for (const struct project_file *file = project_files; file->path != NULL; file++)
        if (is_of(file, project.language) && access(path_of(&project, file), F_OK) == 0)
            give_up("%s exists, and nothing was written", path_of(&project, file));
    for (const struct project_file *file = project_files; file->path != NULL; file++)
        if (is_of(file, project.language))
            write_file(&project, file);
    printf("Created %s in %s. There, run:\n  weir transform build\n"
           "  weir transform deploy --input-topic TOPIC --output-topic TOPIC\n",
           project.name.data, project.directory);
}

/* A script's project that rpk has created has none. */
static void add_runtime(struct invocation *invocation, const struct project *project)
{
    const struct new_project here = {invocation, ".", project->name, project->language};
    if (access(RUNTIME_DIRECTORY, F_OK) == 0)
        return;
    for (const struct project_file *file = project_files; file->path != NULL; file++)
        if (is_of(file, here.language) &&
            strncmp(file->path, RUNTIME_DIRECTORY, strlen(RUNTIME_DIRECTORY)) == 0)
            write_file(&here, file);
}

static void build(struct invocation *invocation)
{
    const struct project project = project_read(invocation);
    if (project.language.size == 0 || project.name.size == 0)
        give_up("this needs a " PROJECT_FILE " with a name and a language, as weir transform init "
                "writes it");
    add_runtime(invocation, &project);
    const struct slice module = arena_format(&invocation->arena, "%s.wasm", project.name.data);
    execl("/bin/sh", "sh", "-c", project_build_script, "weir", project.language.data, module.data,
          NULL);
    give_up("cannot run /bin/sh: %s", errno_text(errno));
}

const struct verb project_verbs[] = {
    {"transform init", "[DIRECTORY]", "Creates the project of a transform that copies each record.",
     "mask --name mask --language rust", init,
     FLAGS({"language", 'l', "LANGUAGE", LANGUAGES}, {"name", 0, "NAME", "of the transform"})},
    {"transform build", "", "Builds the project of the working directory into NAME.wasm.", "",
     build},
    {0},
};

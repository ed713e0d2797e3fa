/* From the words to a command, its help, and completion. */
#include <stdio.h>

#include "src/cli/remote/invocation.h"

static void print_completion(struct invocation *invocation);

static const struct verb own_verbs[] = {
    {"completion", "SHELL", "Prints a script for bash, zsh or fish.",
     "bash > ~/.local/share/bash-completion/completions/weir", print_completion},
    {0},
};

static const struct verb *const tables[] = {topic_verbs,       produce_verbs,
                                            consume_verbs,     group_verbs,
                                            cluster_verbs,     config_verbs,
                                            partition_verbs,   recovery_verbs,
                                            quota_verbs,       transaction_verbs,
                                            profile_verbs,     iotune_verbs,
                                            debug_verbs,       bucket_verbs,
                                            bundle_verbs,      storage_verbs,
                                            user_verbs,        acl_verbs,
                                            role_verbs,        schema_verbs,
                                            subject_verbs,     registry_setting_verbs,
                                            shadow_link_verbs, shadow_switch_verbs,
                                            shadow_tail_verbs, project_verbs,
                                            transform_verbs,   connect_verbs,
                                            own_verbs};

#define FOR_EACH_VERB(verb)                                                                        \
    for (size_t table = 0; table < ARRAY_COUNT(tables); table++)                                   \
        for (const struct verb *(verb) = tables[table]; (verb)->words != NULL; (verb)++)

void remote_list_families(struct writer *text)
{
    write_format(
        text,
        "  weir topic ...     create, describe and change topics; produce; consume\n"
        "  weir group ...     consumer groups, their lag and their offsets\n"
        "  weir cluster ...   health, properties, maintenance, moves, quotas and restores\n"
        "  weir txn ...       list and abort transactions\n"
        "  weir registry ...  schemas, subjects, compatibility levels and modes\n"
        "  weir transform ... Wasm programs that filter, change and route records\n"
        "  weir connect ...   pipelines, on Bento or Redpanda Connect\n"
        "  weir security ...  users, ACLs and roles\n"
        "  weir shadow ...    copy another cluster; fail over, promote and fail back\n"
        "  weir profile ...   where the clusters are, and who logs in\n"
        "  weir iotune        measure a disk\n"
        "  weir debug ...     check a stopped broker's data or a bucket; a bundle for support\n"
        "  weir completion    a script for the shell\n");
}

/* What is left of the verb's words after the first `count` arguments; null unless they match. */
static struct slice words_after(const struct verb *verb, int count, char **arguments)
{
    struct slice rest = slice_from_string(verb->words);
    for (int at = 0; at < count; at++)
        if (slice_is_null(rest) || !slice_equal_string(text_split(&rest, ' '), arguments[at]))
            return SLICE_NULL;
    return slice_is_null(rest) ? SLICE_LITERAL("") : rest;
}

/* Sets `depth` to the number of arguments that are a command's words, or the start of some. */
static const struct verb *find_verb(int count, char **arguments, int *depth)
{
    *depth = 0;
    FOR_EACH_VERB (verb) {
        while (*depth < count && !slice_is_null(words_after(verb, *depth + 1, arguments)))
            ++*depth;
        const struct slice rest = words_after(verb, *depth, arguments);
        if (!slice_is_null(rest) && rest.size == 0)
            return verb;
    }
    return NULL;
}

static void print_flags(const struct flag *flags)
{
    for (const struct flag *flag = flags; flag != NULL && flag->name != NULL; flag++) {
        char form[64];
        const char *value = flag->value != NULL ? flag->value : "";
        (void)snprintf(form, sizeof form, "--%s%s%s", flag->name, value[0] == '[' ? "" : " ",
                       value);
        printf("  %c%c%c %-30s %s\n", flag->letter ? '-' : ' ', flag->letter ? flag->letter : ' ',
               flag->letter ? ',' : ' ', form, flag->help);
    }
}

static void print_help(const struct verb *verb)
{
    printf("%s\n\nusage:   weir %s [FLAGS] %s\nexample: weir %s %s\n\n", verb->summary, verb->words,
           verb->operands, verb->words, verb->example);
    print_flags(verb->flags);
    print_flags(common_flags);
}

static enum exit_status explain_family(int count, char **arguments, int depth)
{
    const char *typed = depth < count ? arguments[depth] : NULL;
    const bool wants_help = typed != NULL && (!strcmp(typed, "--help") || !strcmp(typed, "-h"));
    struct invocation invocation = {0};
    struct suggestion suggestion = {slice_from_string(typed != NULL ? typed : "")};
    if (depth == 0)
        suggestion_consider(&suggestion, "start");
    FOR_EACH_VERB (verb) {
        struct slice rest = words_after(verb, depth, arguments);
        if (slice_is_null(rest))
            continue;
        if (typed == NULL || wants_help)
            (void)fprintf(wants_help ? stdout : stderr, "  weir %-40s %s\n", verb->words,
                          verb->summary);
        suggestion_consider(
            &suggestion, (const char *)arena_copy(&invocation.arena, text_split(&rest, ' ')).data);
    }
    if (typed != NULL && !wants_help)
        (void)command_fail(
            EXIT_USAGE, "unknown command '%s'%s", text_excerpt(suggestion.typed).text,
            suggestion.best != NULL ? advice(&invocation, suggestion) : "; --help lists them");
    arena_free(&invocation.arena);
    return wants_help ? EXIT_DONE : EXIT_USAGE;
}

/* What may follow the words. The shell picks those that fit, and drops repeats. */
static void complete(int count, char **arguments)
{
    int depth = 0;
    const struct verb *found = find_verb(count, arguments, &depth);
    const struct flag *const flags[] = {found != NULL ? found->flags : NULL, common_flags};
    for (size_t number = 0; number < ARRAY_COUNT(flags) && found != NULL; number++)
        for (const struct flag *flag = flags[number]; flag != NULL && flag->name != NULL; flag++)
            printf("--%s\n", flag->name);
    if (count == 0)
        puts("start");
    FOR_EACH_VERB (verb) {
        struct slice rest = words_after(verb, count, arguments);
        const struct slice word = rest.size > 0 ? text_split(&rest, ' ') : SLICE_NULL;
        if (word.size > 0)
            printf("%.*s\n", SLICE_PRINT(word));
    }
}

static void print_completion(struct invocation *invocation)
{
    static const char *const shells[] = {"bash", "zsh", "fish", NULL};
    static const char bash[] =
        "_weir() {\n"
        "    local words=$(weir __complete \"${COMP_WORDS[@]:1:COMP_CWORD-1}\" | sort -u)\n"
        "    COMPREPLY=($(compgen -W \"$words\" -- \"${COMP_WORDS[COMP_CWORD]}\"))\n"
        "}\n"
        "complete -o default -F _weir weir";
    static const char *const scripts[] = {
        bash, "#compdef weir\ncompadd -- ${(f)\"$(weir __complete ${words[2,CURRENT-1]})\"}",
        "complete -c weir -f -a '(weir __complete (commandline -opc)[2..])'"};
    const int shell = text_find_any_case(invocation->operands.items[0], shells);
    if (shell < 0)
        refuse_usage(invocation, "SHELL is bash, zsh or fish");
    puts(scripts[shell]);
}

enum exit_status command_remote(int count, char **arguments)
{
    if (strcmp(arguments[0], "__complete") == 0) {
        complete(count - 1, arguments + 1);
        return EXIT_DONE;
    }
    int depth = 0;
    struct invocation invocation = {find_verb(count, arguments, &depth)};
    if (invocation.verb == NULL)
        return explain_family(count, arguments, depth);
    json_prepare();
    invocation_parse(&invocation, count - depth, arguments + depth);
    if (flag_is_given(&invocation, "help"))
        print_help(invocation.verb);
    else
        invocation.verb->run(&invocation);
    if (fflush(stdout) != 0 || ferror(stdout))
        give_up("cannot write the output");
    return invocation.has_failed ? EXIT_FAILED : EXIT_DONE;
}

#include "src/reactor/context.h"

#include <string.h>

#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#endif
#if __has_feature(thread_sanitizer)
#include <sanitizer/tsan_interface.h>
#endif

/* Pushes the callee-saved registers, stores the stack pointer, and pops those of `target`. */
void context_swap_stacks(void **saved, void *target);
/* Calls the entry function with its argument, both left in registers by context_init. */
void context_trampoline(void);

#if defined(__x86_64__)
enum {
    FRAME_WORDS = 7,
    ENTRY_WORD = 3,
    ARGUMENT_WORD = 2,
    RETURN_WORD = 6,
};
__asm__(".pushsection .text\n"
        ".globl context_swap_stacks, context_trampoline\n"
        ".type context_swap_stacks, @function\n"
        "context_swap_stacks:\n"
        "  pushq %rbp; pushq %rbx; pushq %r12; pushq %r13; pushq %r14; pushq %r15\n"
        "  movq %rsp, (%rdi)\n"
        "  movq %rsi, %rsp\n"
        "  popq %r15; popq %r14; popq %r13; popq %r12; popq %rbx; popq %rbp\n"
        "  ret\n"
        ".type context_trampoline, @function\n"
        "context_trampoline:\n"
        "  .cfi_startproc\n"
        "  .cfi_undefined rip\n"
        "  movq %r13, %rdi\n"
        "  callq *%r12\n"
        "  ud2\n"
        "  .cfi_endproc\n"
        ".popsection\n");
#elif defined(__aarch64__)
enum {
    FRAME_WORDS = 20,
    ENTRY_WORD = 0,
    ARGUMENT_WORD = 1,
    RETURN_WORD = 11,
};
__asm__(".pushsection .text\n"
        ".globl context_swap_stacks, context_trampoline\n"
        ".type context_swap_stacks, %function\n"
        "context_swap_stacks:\n"
        "  stp x19, x20, [sp, #-160]!\n"
        "  stp x21, x22, [sp, #16]; stp x23, x24, [sp, #32]; stp x25, x26, [sp, #48]\n"
        "  stp x27, x28, [sp, #64]; stp x29, x30, [sp, #80]; stp d8, d9, [sp, #96]\n"
        "  stp d10, d11, [sp, #112]; stp d12, d13, [sp, #128]; stp d14, d15, [sp, #144]\n"
        "  mov x2, sp; str x2, [x0]; mov sp, x1\n"
        "  ldp x21, x22, [sp, #16]; ldp x23, x24, [sp, #32]; ldp x25, x26, [sp, #48]\n"
        "  ldp x27, x28, [sp, #64]; ldp x29, x30, [sp, #80]; ldp d8, d9, [sp, #96]\n"
        "  ldp d10, d11, [sp, #112]; ldp d12, d13, [sp, #128]; ldp d14, d15, [sp, #144]\n"
        "  ldp x19, x20, [sp], #160\n"
        "  ret\n"
        ".type context_trampoline, %function\n"
        "context_trampoline:\n"
        "  .cfi_startproc\n"
        "  .cfi_undefined x30\n"
        "  mov x0, x20\n"
        "  blr x19\n"
        "  brk #0\n"
        "  .cfi_endproc\n"
        ".popsection\n");
#else
#error "weir runs on x86-64 and arm64"
#endif

void context_init(struct context *context, void *stack, size_t stack_size, void (*entry)(void *),
                  void *argument)
{
#if __has_feature(address_sanitizer)
    /* A stack that was abandoned still carries the poison of its frames. */
    __asan_unpoison_memory_region(stack, stack_size);
#endif
    uintptr_t *frame = (uintptr_t *)((char *)stack + stack_size) - 2 - FRAME_WORDS;
    memset(frame, 0, (FRAME_WORDS + 2) * sizeof *frame);
    frame[ENTRY_WORD] = (uintptr_t)entry;
    frame[ARGUMENT_WORD] = (uintptr_t)argument;
    frame[RETURN_WORD] = (uintptr_t)context_trampoline;
    *context = (struct context){frame, stack, stack_size};
#if __has_feature(thread_sanitizer)
    context->thread_sanitizer_fiber = __tsan_create_fiber(0);
#endif
}

void context_destroy(struct context *context)
{
#if __has_feature(address_sanitizer)
    __asan_unpoison_memory_region(context->stack, context->stack_size);
#endif
#if __has_feature(thread_sanitizer)
    __tsan_destroy_fiber(context->thread_sanitizer_fiber);
#endif
    *context = (struct context){0};
}

static void finish_switch([[maybe_unused]] void *fake_stack, [[maybe_unused]] struct context *left)
{
#if __has_feature(address_sanitizer)
    __sanitizer_finish_switch_fiber(fake_stack, &left->stack, &left->stack_size);
#endif
}

void context_entered(struct context *caller)
{
    finish_switch(NULL, caller);
}

void context_switch(struct context *from, struct context *to)
{
    void *fake_stack = NULL;
#if __has_feature(address_sanitizer)
    __sanitizer_start_switch_fiber(&fake_stack, to->stack, to->stack_size);
#endif
#if __has_feature(thread_sanitizer)
    from->thread_sanitizer_fiber = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(to->thread_sanitizer_fiber, 0);
#endif
    context_swap_stacks(&from->stack_pointer, to->stack_pointer);
    finish_switch(fake_stack, to);
}

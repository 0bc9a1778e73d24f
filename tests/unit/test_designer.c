/* The designs that are chosen for cards that are not at hand. */
#include <string.h>

#include "gpu/residue/resident/designer.h"
#include "gpu/residue/resident/footprint.h"
#include "tests/support/cards.h"
#include "tests/support/support.h"

static struct device_info card_named(const char *name)
{
    struct device_info card;
    assert_true(posed_card_named(name, &card));
    return card;
}

static void assert_fits(const struct design *design, const struct device_info *card)
{
    struct design parsed;
    assert_true(design_parse(design_name(design).text, &parsed));
    assert_true(design->threads <= card->max_group_size);
    const size_t memory = footprint_of(card, design, USUAL_POOL).local_memory;
    assert_true(memory <= card->local_memory);
    assert_true(design->residents * memory <= card->family->unit_local_kib << 10);
}

static void portable_designs_cover_the_range_with_no_cliff(void **state)
{
    struct device_info card = card_named("MI300X");
    card.local_memory = 48 << 10;
    for (uint64_t exponent = 110503; exponent >= 400; exponent = exponent * 15 / 16) {
        for (enum transform_choice choice = TRANSFORM_FP64; choice <= TRANSFORM_INTEGER; choice++) {
            const struct ring_options options = {choice, .terms = 16, .batch = 100};
            struct design design;
            assert_true(designer_choose(&design, &card, exponent, &options));
            assert_int_equal(design.field->choice, choice);
            assert_fits(&design, &card);
            const double capacity =
                design_length(&design) * design.field->max_bits(design_length(&design));
            assert_in_range(100 * exponent / capacity, 64, 97);
        }
    }
}

static void the_field_suits_the_card(void **state)
{
    for (size_t i = 0; i < POSED_CARDS; i++) {
        const struct device_info card = posed_card(i);
        struct design design;
        assert_true(designer_choose(&design, &card, 11213, &(struct ring_options){.plain = true}));
        assert_fits(&design, &card);
        assert_false(design.ptx);
        assert_int_equal(design.field == &fp64_field,
                         card.has_fp64 && family_has_fast_fp64(card.family));
    }
}

static unsigned length_for(uint64_t exponent, struct ring_options options)
{
    const struct device_info card = card_named("H100");
    struct design design;
    return designer_choose(&design, &card, exponent, &options) ? design_length(&design) : 0;
}

static void options_are_honoured(void **state)
{
    const char *const shape = "FP64/8.9.1.4/3,128x2,1";
    assert_int_equal(length_for(11213, (struct ring_options){.shape = shape}), 576);
    assert_true(length_for(11213, (struct ring_options){.shape = shape, .min_length = 577}) > 576);
    assert_true(length_for(11213, (struct ring_options){.shape = shape, .terms = 1 << 16}) > 576);
    assert_int_equal(length_for(11213, (struct ring_options){.min_length = 1 << 20}), 0);
    assert_true(length_for(19937, (struct ring_options){.terms = 1 << 22}) > 0);
    assert_int_equal(length_for(5000011, (struct ring_options){0}), 0);
    assert_int_equal(length_for(31, (struct ring_options){0}), 0);

    const char *const sweeps = "FP64/2.2.1.4,4x1,0,1,0/2.4.1.4,8x1,0,1,0/1,1,0,0,1,0";
    assert_int_equal(length_for(20011, (struct ring_options){.shape = sweeps}), 0);
}

static void names_of_no_design_are_refused(void **state)
{
    static const char *const names[] = {"",
                                        "FP64/8.9.1.4/3,128x2",
                                        "FP64/8.9.1.4/3,128x2,1 ",
                                        "FP64/8.9.1.4/4,128x2,1",
                                        "FP64/8.9.1.4/0,128x2,1",
                                        "FP64/8.9.1.4/3,128x0,1",
                                        "FP64/8.1.9.4/3,128x2,1",
                                        "FP64/17.1.1.4/1,128x2,1",
                                        "FP64/4294967304.9.1.4/3,128x2,1",
                                        "M61/8.9.1.4/3,128x2,1",
                                        "M61+M31/8.8.1.4/3,128x2,1"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        assert_false(design_parse(names[i], &(struct design){0}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(portable_designs_cover_the_range_with_no_cliff),
        cmocka_unit_test(the_field_suits_the_card),
        cmocka_unit_test(options_are_honoured),
        cmocka_unit_test(names_of_no_design_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "cmnMemory.h"
#include "driver.h"
#include "voAAC.h"

int main(int argc, char **argv) {
    enum { FRAME = 2048, FRAMES = 20 };
    static unsigned char packed[20480];
    short *wave = sound(FRAME * FRAMES);
    VO_MEM_OPERATOR memory = {
        .Alloc = cmnMemAlloc, .Free = cmnMemFree, .Set = cmnMemSet, .Copy = cmnMemCopy};
    VO_CODEC_INIT_USERDATA own = {VO_IMF_USERMEMOPERATOR, &memory};
    AACENC_PARAM settings = {.sampleRate = 44100, .bitRate = 96000, .nChannels = 2, .adtsUsed = 1};
    VO_AUDIO_CODECAPI codec;
    VO_HANDLE encoder;
    voGetAACEncAPI(&codec), codec.Init(&encoder, VO_AUDIO_CodingAAC, &own);
    codec.SetParam(encoder, VO_PID_AAC_ENCPARAM, &settings);
    for (int round = atoi(argv[1]); round--;) {
        VO_CODECBUFFER in = {(VO_PBYTE)(wave + round % FRAMES * FRAME), 2 * FRAME};
        VO_CODECBUFFER out = {packed, sizeof packed};
        VO_AUDIO_OUTPUTINFO details;
        if (codec.SetInputData(encoder, &in) || codec.GetOutputData(encoder, &out, &details))
            return 1;
    }
    report(packed, sizeof packed);
}
